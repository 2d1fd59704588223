"""A mission: all that decides a run, with every name and coordinate resolved."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import shapely
from pydantic import AfterValidator

from uav_core import __version__
from uav_core.city.fence import Bounds as Bounds
from uav_core.city.model import City
from uav_core.disk import write_file
from uav_core.errors import InputError
from uav_core.margins import Margins, margins_of, onboard_settings
from uav_core.model import Model
from uav_core.settings import OPEN_MARGIN_M, Settings
from uav_core.space import Space, build_space
from uav_core.vectors import Vec

FORMAT_VERSION = 3  # of the mission and the messages, and so of a bag
_OLDEST_FORMAT_VERSION = 2
SPEC_FILE = "mission.json"
CITY_FILE = "city.geojson"

Ring = tuple[tuple[float, float], ...]

_SKY_M = 1e5  # the top of the prisms over unmapped ground
_PAST_BOUNDS_M = 100.0  # buildings so far outside the airspace still bear on clearances


class Place(Model):
    """One end of a flight."""

    point_m: Vec
    column_m: float = 0.0  # length of the take-off or landing column above it
    vertiport: str = ""

    @property
    def top_m(self) -> Vec:
        """Where the planned route meets this place."""
        x, y, z = self.point_m
        return (x, y, z + self.column_m)


class Flight(Model):
    id: str
    start: Place
    goal: Place
    max_speed_mps: float
    depart_s: float = 0.0
    arrive_by_s: float | None = None
    max_flight_s: float | None = None
    aircraft: str = ""
    extra: dict[str, str] = {}  # noqa: RUF012 - pydantic copies defaults
    # From departure planning.
    slot_s: float = 0.0  # it does not leave before this
    level_m: float = 0.0  # its first route is raised by this


class Intruder(Model):
    """An aircraft that gives way to nobody. It exists from its first sample to its last."""

    id: str
    track: tuple[tuple[float, float, float, float], ...]  # t, x, y and z


class Zone(Model):
    """A no-fly prism."""

    name: str
    rings_m: tuple[Ring, ...]  # the outline, then any holes
    floor_m: float
    ceiling_m: float
    since_step: int = 0  # the first step that began with it closed; 0 if it always was

    @property
    def outline(self) -> shapely.Polygon:
        return shapely.Polygon(self.rings_m[0], self.rings_m[1:])


class Change(Model):
    """Something that happens to an episode in flight. The state of its step shows it."""

    step: int
    kind: Literal["goal", "add", "cancel", "close", "open", "ferry", "resume"]
    uav: int = -1
    start: Place | None = None  # an outside vehicle stands here, and is ferried to its start
    goal: Place | None = None  # a cancelled flight that is airborne turns back to its start
    flight: Flight | None = None
    zones: tuple[Zone, ...] = ()  # to close
    name: str = ""  # of the zones to open


class Episode(Model):
    number: int = 0
    seed: int = 0
    flights: tuple[Flight, ...]
    intruders: tuple[Intruder, ...] = ()
    changes: tuple[Change, ...] = ()  # in order of their steps
    has_slots: bool = False  # its departures have been planned

    def with_changes(self, changes: Sequence[Change]) -> "Episode":
        """Return the episode with these as its changes, and with the flights that they add."""
        added = (c.flight for c in changes if c.flight and c.uav >= len(self.flights))
        return self.model_copy(update={"flights": (*self.flights, *added), "changes": (*changes,)})

    def ros_names(self) -> list[str]:
        """Return a different valid ROS name for each flight: its id, wherever that is one."""
        ids = [flight.id for flight in self.flights]
        names = [_ros_token(text) for text in ids]
        taken = {name for name, text in zip(names, ids, strict=True) if name == text}
        clashes: Counter[str] = Counter()
        for index, name in enumerate(names):
            if name != ids[index]:
                while names[index] in taken:
                    clashes[name] += 1
                    names[index] = f"{name}_{clashes[name] + 1}"
                taken.add(names[index])
        return names


def _ros_token(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    token = re.sub(r"[^A-Za-z0-9]+", "_", plain)[:64].strip("_")
    return token if token[:1].isalpha() else f"uav_{token}".rstrip("_")


def upgraded_format(version: int) -> int:
    """Return the format that a stored mission has once it is read. Refuse one that is unknown."""
    if not _OLDEST_FORMAT_VERSION <= version <= FORMAT_VERSION:
        raise InputError(
            f"it has format {version}, and this release reads "
            f"{_OLDEST_FORMAT_VERSION} to {FORMAT_VERSION}"
        )
    return FORMAT_VERSION


class MissionSpec(Model):
    """The part of a mission that is stored as JSON."""

    format_version: Annotated[int, AfterValidator(upgraded_format)] = FORMAT_VERSION
    software_version: str = __version__
    title: str = ""
    engine: str = "direct"
    controller: str = "reference"
    shield: bool = True
    settings: Settings = Settings()
    bounds_m: Bounds
    zones: tuple[Zone, ...] = ()
    clock_start: str = ""  # t = 0 on the user's clock, in ISO 8601, with or without a date
    episodes: tuple[Episode, ...] = ()


@dataclass(frozen=True)
class Mission:
    spec: MissionSpec
    city: City

    @cached_property
    def settings(self) -> Settings:
        return self.spec.settings

    @cached_property
    def packed_settings(self) -> Settings:
        return self.settings.packed()

    @property
    def is_fenced(self) -> bool:
        """Whether the airspace ends where the mapped ground does."""
        return _is_fenced(self.city, self.settings)

    @cached_property
    def space(self) -> Space:
        airspace = self.settings.airspace
        west, south, east, north = self.spec.bounds_m
        low_m, high_m = (west, south, airspace.floor_m), (east, north, airspace.ceiling_m)
        return _space(self.city, self.is_fenced, self.spec.zones, low_m, high_m)

    @cached_property
    def margins(self) -> Margins:
        return margins_of(self.settings)

    @cached_property
    def onboard(self) -> "Mission":
        """The mission as the UAVs plan and fly it: calm, and with margins for what is not."""
        inset_m = self.margins.error_m
        if not inset_m:
            return self
        west, south, east, north = self.spec.bounds_m
        bounds_m = (west + inset_m, south + inset_m, east - inset_m, north - inset_m)
        return self.but(settings=onboard_settings(self.settings), bounds_m=bounds_m)

    @cached_property
    def episodes(self) -> dict[int, Episode]:
        """The episodes by number."""
        return {episode.number: episode for episode in self.spec.episodes}

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it without all that it has worked out."""
        return Mission, (self.spec, self.city)

    def but(self, **changes: Any) -> "Mission":
        """Return the same mission with these fields of its spec changed."""
        return replace(self, spec=self.spec.model_copy(update=changes))

    def save(self, folder: Path) -> None:
        write_file(folder / SPEC_FILE, self.spec.model_dump_json(indent=1).encode())
        write_file(folder / CITY_FILE, self.city.geojson)

    @classmethod
    def load(cls, folder: Path) -> "Mission":
        spec = MissionSpec.model_validate_json((folder / SPEC_FILE).read_bytes())
        return cls(spec, City.from_geojson((folder / CITY_FILE).read_bytes()))


def empty_mission(city: City, settings: Settings, **fields: Any) -> Mission:
    """Return a mission with no flights yet, over the mapped ground or within a margin of it."""
    if _is_fenced(city, settings):
        bounds_m = city.fence.bounds_m
    else:
        bounds_m = bounds_around(np.append(city.outlines_m, city.ground_m or []), settings)
        city = city.reaching(shapely.box(*bounds_m).buffer(_PAST_BOUNDS_M))
    return Mission(MissionSpec(settings=settings, bounds_m=bounds_m, **fields), city)


def bounds_around(shapes: Any, settings: Settings) -> Bounds:
    west, south, east, north = shapely.total_bounds(shapes).tolist() if len(shapes) else [0.0] * 4
    margin_m = OPEN_MARGIN_M if settings.airspace.margin_m is None else settings.airspace.margin_m
    return (west - margin_m, south - margin_m, east + margin_m, north + margin_m)


def _is_fenced(city: City, settings: Settings) -> bool:
    return city.ground_m is not None and not settings.airspace.margin_m


@lru_cache(maxsize=4)
def _space(city: City, is_fenced: bool, zones: tuple[Zone, ...], low_m: Vec, high_m: Vec) -> Space:
    """The prisms are the buildings, then unmapped ground, which counts as zones, then the zones."""
    unmapped = list(city.fence.outlines_m) if is_fenced else []
    outlines = np.array([*city.outlines_m, *unmapped, *(z.outline for z in zones)], dtype=object)
    bases_m = np.append(city.min_heights_m, [0.0] * len(unmapped) + [z.floor_m for z in zones])
    tops_m = np.append(city.heights_m, [_SKY_M] * len(unmapped) + [z.ceiling_m for z in zones])
    zone_steps = [0] * len(unmapped) + [zone.since_step for zone in zones]
    return build_space(outlines, bases_m, tops_m, zone_steps, low_m, high_m)
