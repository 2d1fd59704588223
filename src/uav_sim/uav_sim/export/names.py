"""File names for flights, which are safe and distinct on Linux, macOS and Windows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

_UNSAFE = re.compile(r'[<>:"/\\|?*]|^[-. ]|[. ]$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)
_LONGEST_BYTES = 120


def file_stems(ids: Sequence[str]) -> list[str]:
    """Return a different name, without its suffix, for each id: the id itself where it can be."""
    stems, taken = list(map(_safe, ids)), set[str]()
    clashes: Counter[str] = Counter()
    for index in sorted(range(len(ids)), key=lambda index: stems[index] != ids[index]):
        stem = stems[index]
        while _folded(stems[index]) in taken:
            clashes[stem] += 1
            stems[index] = f"{stem}_{clashes[stem] + 1}"
        taken.add(_folded(stems[index]))
    return stems


def _safe(text: str) -> str:
    printable = "".join(c if c.isprintable() else "_" for c in text)
    stem = _UNSAFE.sub("_", printable.encode()[:_LONGEST_BYTES].decode(errors="ignore"))
    return f"_{stem}" if _DEVICE.match(stem) or not stem else stem


def _folded(stem: str) -> str:
    """Return what a file system that ignores case and Unicode's forms would compare."""
    return unicodedata.normalize("NFD", stem).casefold()
