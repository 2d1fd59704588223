"""Writing files, so that a full disk names the file and says what can still be done."""

import errno
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NO_ROOM_IN_SQLITE = ("SQLITE_FULL", "SQLITE_IOERR_WRITE")


@dataclass
class Writing:
    """A context for writes to a file. The system's error for a failed write names no file.

    If the disk is full, the error gets `advice` as its note, in the place of any from further in.
    """

    path: Path
    advice: str = ""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if error and _is_disk_full(error):
            if isinstance(error, OSError) and not error.filename:
                error.filename = str(self.path)
            if self.advice:
                error.__notes__ = [self.advice]


def _is_disk_full(error: BaseException) -> bool:
    return (
        (isinstance(error, OSError) and error.errno in _NO_ROOM)
        or getattr(error, "sqlite_errorname", "") in _NO_ROOM_IN_SQLITE
        or (error.__cause__ is not None and _is_disk_full(error.__cause__))
    )


def write_file(path: Path, content: bytes) -> None:
    """Write a whole file. If the disk fills up, leave no part that could pass for the whole."""
    with Writing(path):
        try:
            path.write_bytes(content)
        except OSError as error:
            if _is_disk_full(error):
                path.unlink(missing_ok=True)
            raise


def rescue_advice(bag: Path) -> str:
    """Return what to tell a user whose disk filled up while this bag held a run."""
    program = os.environ.get("UAV_COMMAND", "uav")  # a checkout's script sets it
    return (
        "The bag holds what was flown until then. To rescue it, make room or choose a folder on "
        f"another disk, and run: {program} report {shlex.quote(str(bag))} --out FOLDER"
    )
