"""Reading users' files, within limits and with errors that name the cause."""

import bz2
import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import webencodings

from uav_core.support.errors import InputError
from uav_core.support.limits import MEGABYTE, refuse_over

_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    """Turn a failure to read or write this file into an InputError that names it."""
    try:
        yield
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def open_unpacked(path: Path) -> IO[bytes]:
    """Open a file to read, through gzip or bzip2 if its name says so."""
    return _UNPACKERS.get(path.suffix.lower(), open)(path, "rb")


def check_size(path: Path, limit_bytes: int) -> None:
    """Refuse a file that is missing, or too large once unpacked."""
    with file_errors(path):
        size = path.stat().st_size
        if not path.is_file():
            raise InputError(f"{path}: not a file")
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
        elif unpack := _UNPACKERS.get(path.suffix.lower()):
            with unpack(path) as stream:
                size = stream.seek(limit_bytes + 1)  # stops at the end, if that comes first
    refuse_over(size / MEGABYTE, limit_bytes / MEGABYTE, "MB", path)


def replace_file(path: Path, content: bytes) -> None:
    """Write a file so that a kill at any moment leaves either the old one or the new."""
    draft = path.with_name(f"{path.name}.draft")
    with file_errors(path):
        draft.write_bytes(content)
        draft.replace(path)


def read_text(path: Path, limit_bytes: int) -> str:
    """Read a file of limited size as UTF-8, or as its byte order mark says; unpack if need be."""
    check_size(path, limit_bytes)
    with file_errors(path), open_unpacked(path) as file:
        try:
            return str(webencodings.decode(file.read(), "utf-8", errors="strict")[0])
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{path}, line {line}: the text is not UTF-8, and the file does not say which "
                "encoding it is in. Save it as UTF-8 (in Excel: 'CSV UTF-8', or .xlsx)."
            ) from error
