"""Which files make up a rosbag2.

A recorder writes `metadata.yaml` only when it closes, and users copy data files without it. So it
is trusted only for its list of files, and without it the files' names and contents decide.
"""

import re
from collections.abc import Iterable
from pathlib import Path

import yaml

from uav_core.bag.storage import COMPRESSED_SUFFIX, StorageFile
from uav_core.messages import topics
from uav_core.messages.headers import Tick, read_state_header
from uav_core.support.errors import InputError

METADATA_FILE = "metadata.yaml"

# A recorder that splits a bag numbers the parts: flight_0.mcap, flight_1.mcap, and so on.
_DATA_FILE = re.compile(r"(?P<stem>.*?)(_(?P<part>\d+))?\.(mcap|db3)(\.zstd)?", re.DOTALL)


def files_of_bag(path: Path) -> list[StorageFile]:
    """Return, in order, the data files of the bag that is this folder or that has this file."""
    if not path.is_dir():
        return files_of_bag(path.parent) if is_listed(path) else _parts_around(path)
    if listed := _listed_files(path):
        return [*map(StorageFile, listed)]
    bags = _grouped(_data_files(path))
    if not bags:
        raise InputError("it holds no .mcap or .db3 file")
    if len(bags) > 1:
        names = ", ".join(files[0].path.name for files in bags[:5])
        raise InputError(f"it holds {len(bags)} bags ({names}); name the file of one")
    return bags[0]


def bags_at(place: Path) -> list[Path]:
    """Return each bag at or below a place: its folder, or its first file if it shares a folder."""
    if not place.is_dir():
        return [place.parent if is_listed(place) else _parts_around(place)[0].path]
    found = []
    for folder in sorted({file.parent for file in place.rglob("*") if _is_data_file(file)}):
        if _listed_names(folder):
            found.append(folder)
        else:
            bags = _grouped(_data_files(folder))
            found += [files[0].path for files in bags] if len(bags) != 1 else [folder]
    return found


def is_listed(file: Path) -> bool:
    """Tell whether the metadata beside a data file names it, and names no missing file."""
    return file in _listed_files(file.parent, is_strict=False)


def _is_data_file(path: Path) -> bool:
    # macOS leaves a "._" twin beside each file on a foreign disk.
    return bool(_DATA_FILE.fullmatch(path.name)) and not path.name.startswith("._")


def _stem_and_part(path: Path) -> tuple[str, int]:
    match = _DATA_FILE.fullmatch(path.name)
    return (match["stem"], int(match["part"] or -1)) if match else (path.name, -1)


def _data_files(folder: Path) -> list[Path]:
    """Return a folder's data files in order. Of a file and its compressed copy, take the file."""
    by_name: dict[str, Path] = {}
    for path in sorted(filter(_is_data_file, folder.iterdir())):
        if path.is_file():
            by_name.setdefault(path.name.removesuffix(COMPRESSED_SUFFIX), path)
    return sorted(by_name.values(), key=_stem_and_part)


def _listed_names(folder: Path) -> list[str]:
    """Return the file names in a folder's metadata; none if that is missing or was cut off."""
    try:
        metadata = yaml.load((folder / METADATA_FILE).read_bytes(), yaml.CBaseLoader)
        paths = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        return [Path(path).name.removesuffix(COMPRESSED_SUFFIX) for path in paths]
    except (FileNotFoundError, yaml.YAMLError, KeyError, TypeError):
        return []


def _listed_files(folder: Path, is_strict: bool = True) -> list[Path]:
    """Return the files that the metadata lists. If one is missing, refuse, or else return none."""
    names = _listed_names(folder)
    if not names:
        return []
    present = {path.name.removesuffix(COMPRESSED_SUFFIX): path for path in _data_files(folder)}
    missing = [name for name in names if name not in present]
    if missing and is_strict:
        raise InputError(
            f"its {METADATA_FILE} lists {', '.join(missing[:5])}, which it lacks. "
            f"To read the other files, move {METADATA_FILE} away"
        )
    return [] if missing else [present[name] for name in names]


def _grouped(paths: Iterable[Path]) -> list[list[StorageFile]]:
    bags: list[list[StorageFile]] = []
    for file in map(StorageFile, paths):
        if bags and _continues(bags[-1][-1], file):
            bags[-1].append(file)
        else:
            bags.append([file])
    return bags


def _parts_around(path: Path) -> list[StorageFile]:
    """Return a file with the earlier and later parts of its recording."""
    parts, siblings = [StorageFile(path)], _data_files(path.parent)
    if path not in siblings:
        return parts
    index = siblings.index(path)
    for earlier in map(StorageFile, reversed(siblings[:index])):
        if not _continues(earlier, parts[0]):
            break
        parts.insert(0, earlier)
    for later in map(StorageFile, siblings[index + 1 :]):
        if not _continues(parts[-1], later):
            break
        parts.append(later)
    return parts


def _continues(earlier: StorageFile, later: StorageFile) -> bool:
    """Tell whether a file is the next part of a split recording, and not a separate run.

    Names alone cannot tell: run_2.mcap after run_1.mcap may be either.
    """
    (stem, part), (later_stem, _) = _stem_and_part(earlier.path), _stem_and_part(later.path)
    if stem != later_stem or part < 0:
        return False
    later_mission = later.first(topics.MISSION)
    mission = later_mission and earlier.first(topics.MISSION)
    if not mission:
        return True
    # A recorder can repeat the latched mission in each part.
    return mission == later_mission and _first_tick(later) > max(_first_tick(earlier), (0, 0))


def _first_tick(file: StorageFile) -> Tick:
    state = file.first(topics.STATE)
    return read_state_header(state)[0].tick if state else (-1, -1)
