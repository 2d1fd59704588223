"""A mission: all that decides a run, with every name and coordinate resolved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import shapely
from pydantic import AfterValidator, Field, model_validator

from uav_core import __version__
from uav_core.airspace.obstacles import (
    Datum,
    ObstacleKind,
    Obstacles,
    Space,
    above_ground_m,
    build_space,
)
from uav_core.arrays import Record
from uav_core.city.fence import Bounds as Bounds
from uav_core.city.model import BUILDING, TREES, WIRE, City
from uav_core.mission.flights import Episode, Flight, Zone
from uav_core.numeric.vectors import Vec
from uav_core.settings import Settings
from uav_core.settings.flight import OPEN_MARGIN_M
from uav_core.support.disk import write_file
from uav_core.support.errors import InputError
from uav_core.support.model import Model
from uav_core.vehicle.energy import air_density_kg_m3, phase_power_w
from uav_core.vehicle.margins import Margins, margins_of, onboard_settings, onboard_vehicle
from uav_core.vehicle.records import LIMITS, VEHICLE_LIMITS
from uav_core.vehicle.types import VehicleType

FORMAT_VERSION = 3  # of the mission and the messages, and so of a bag
_OLDEST_FORMAT_VERSION = 2
SPEC_FILE = "mission.json"
CITY_FILE = "city.geojson"
FLAT_OVER_TERRAIN = "over terrain, airspace.floor_m must be below airspace.ceiling_m"

_SKY_M = 1e5  # the top of the prisms over unmapped ground
_PAST_BOUNDS_M = 100.0  # buildings so far outside the airspace still bear on clearances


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
    zones: tuple[Zone, ...] = ()  # closed at the start; in a fleet's mission, closed now
    timed_zones: tuple[Zone, ...] = ()  # closed only during their `closed_s`
    zone_notes: tuple[str, ...] = ()  # sentences on the zones that were read, and what was assumed
    clock_start: str = ""  # t = 0 on the user's clock, in ISO 8601, with or without a date
    vehicles: dict[str, VehicleType] = {}  # noqa: RUF012 - pydantic copies defaults
    # For vertiports with a limited fleet: how many aircraft of each vehicle type start there.
    fleets: dict[str, dict[str, int]] = {}  # noqa: RUF012
    episodes: tuple[Episode, ...] = ()
    # On board only. Over a slope, an error of position changes the height by this much more.
    slope_slack_m: float = Field(default=0.0, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _format_2_had_no_jerk_limit(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("format_version") == _OLDEST_FORMAT_VERSION:
            settings = given.get("settings", {})
            vehicle = {"max_jerk_mps3": 0, **settings.get("vehicle", {})}
            return given | {"settings": settings | {"vehicle": vehicle}}
        return given

    @property
    def aircraft(self) -> list[tuple[str, str, int]]:
        """The aircraft of the `fleets` in order: each one's vertiport, type and number there."""
        return [
            (vertiport, vehicle, number)
            for vertiport, fleet in self.fleets.items()
            for vehicle, count in fleet.items()
            for number in range(1, count + 1)
        ]

    @property
    def changes_in_flight(self) -> bool:
        """Whether zones or flights are due to change, so that each episode must fly alone."""
        return bool(self.timed_zones) or any(episode.changes for episode in self.episodes)


@dataclass(frozen=True)
class Mission:
    """All that decides a run: the city, and a spec with the settings, zones and episodes."""

    spec: MissionSpec
    city: City

    @cached_property
    def settings(self) -> Settings:
        """The settings of the run."""
        return self.spec.settings

    @cached_property
    def packed_settings(self) -> Settings:
        """The settings as one NumPy record, which kernels can read."""
        return self.settings.packed()

    @cached_property
    def _vehicles(self) -> dict[str, tuple[VehicleType, Record]]:
        usual = VehicleType.model_construct(**dict(self.settings.vehicle))
        return {
            name: (own, np.array([(*(getattr(own, n) for n in VEHICLE_LIMITS), 0.0)], LIMITS)[0])
            for name, own in {"": usual, **self.spec.vehicles}.items()
        }

    @property
    def limits(self) -> Record:
        """The LIMITS of a flight that names no vehicle type."""
        return self._vehicles[""][1]

    def vehicle_of(self, flight: Flight) -> VehicleType:
        """Return a flight's vehicle type. One that names none has the settings in `vehicle`."""
        return self._vehicles[flight.vehicle][0]

    def limits_of(self, flight: Flight) -> Record:
        """Return the LIMITS of a flight's vehicle."""
        return self._vehicles[flight.vehicle][1]

    def power_of(self, flight: Flight) -> Record:
        """Return a flight's POWER, with its payload and in the air of the city's height."""
        density_kg_m3 = air_density_kg_m3(self.city.origin_amsl_m or 0.0)
        return phase_power_w(self.vehicle_of(flight), flight.payload_kg, density_kg_m3)

    @property
    def is_fenced(self) -> bool:
        """Whether the airspace ends where the mapped ground does."""
        return _is_fenced(self.city, self.settings)

    @cached_property
    def space(self) -> Space:
        """The geofence with its indexed obstacles, for the queries of `uav_core.clearance`."""
        if self.settings.airspace.is_flat and self.city.terrain:
            raise InputError(FLAT_OVER_TERRAIN)
        zones, slack_m = self.spec.zones, self.spec.slope_slack_m
        return _space(self.city, self.is_fenced, zones, self._box_m, slack_m)

    @cached_property
    def timed_space(self) -> Space:
        """The same geofence, with `spec.timed_zones` as its only obstacles, in their order."""
        zones = [zone_obstacles(self.spec.timed_zones, self.city)]
        return build_space(zones, *self._box_m, self.city.height_map, self.spec.slope_slack_m)

    @property
    def _box_m(self) -> tuple[Vec, Vec]:
        (west, south, east, north), airspace = self.spec.bounds_m, self.settings.airspace
        return (west, south, airspace.floor_m), (east, north, airspace.ceiling_m)

    @cached_property
    def margins(self) -> Margins:
        """The safety margins that the stated bounds on disturbances call for."""
        return margins_of(self.settings, tuple(self.spec.vehicles.values()))

    @cached_property
    def onboard(self) -> "Mission":
        """The mission as UAVs plan and fly it: without disturbances, but with their margins."""
        inset_m = self.margins.error_m
        if not (inset_m or any(own.max_jerk_mps3 for own, _ in self._vehicles.values())):
            return self
        west, south, east, north = self.spec.bounds_m
        bounds_m = (west + inset_m, south + inset_m, east - inset_m, north - inset_m)
        slack_m = self.margins.kept_m * (self.city.height_map.stretch - 1.0)
        return self.but(
            settings=onboard_settings(self.settings, self.margins, slack_m),
            vehicles={
                name: onboard_vehicle(own, f"vehicles.{name}", self.margins, self.settings)
                for name, own in self.spec.vehicles.items()
            },
            bounds_m=bounds_m,
            slope_slack_m=slack_m,
        )

    @cached_property
    def episodes(self) -> dict[int, Episode]:
        """The episodes by number."""
        return {episode.number: episode for episode in self.spec.episodes}

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the mission without its cached properties."""
        return Mission, (self.spec, self.city)

    def but(self, **changes: Any) -> "Mission":
        """Return the same mission with these fields of its spec changed."""
        return replace(self, spec=self.spec.model_copy(update=changes))

    def save(self, folder: Path) -> None:
        """Write the spec and the city into a folder, as SPEC_FILE and CITY_FILE."""
        write_file(folder / SPEC_FILE, self.spec.model_dump_json(indent=1).encode())
        write_file(folder / CITY_FILE, self.city.geojson)

    @classmethod
    def load(cls, folder: Path) -> "Mission":
        """Read the mission that `save` wrote into a folder."""
        spec = MissionSpec.model_validate_json((folder / SPEC_FILE).read_bytes())
        return cls(spec, City.from_geojson((folder / CITY_FILE).read_bytes()))


def empty_mission(city: City, settings: Settings, **fields: Any) -> Mission:
    """Return a mission with no flights yet, over the mapped ground or within a margin of it."""
    if _is_fenced(city, settings):
        bounds_m = settings.airspace.boxed(city.fence.bounds_m)
    else:
        bounds_m = bounds_around(np.append(city.outlines_m, city.ground_m or []), settings)
        city = city.reaching(shapely.box(*bounds_m).buffer(_PAST_BOUNDS_M))
    return Mission(MissionSpec(settings=settings, bounds_m=bounds_m, **fields), city)


def bounds_around(shapes: Any, settings: Settings) -> Bounds:
    """Return the west, south, east and north bounds of shapes, plus `airspace.margin_m`."""
    west, south, east, north = shapely.total_bounds(shapes).tolist() if len(shapes) else [0.0] * 4
    margin_m = OPEN_MARGIN_M if settings.airspace.margin_m is None else settings.airspace.margin_m
    around_m = (west - margin_m, south - margin_m, east + margin_m, north + margin_m)
    return settings.airspace.boxed(around_m)


def _is_fenced(city: City, settings: Settings) -> bool:
    return city.ground_m is not None and not settings.airspace.margin_m


def city_obstacles(city: City) -> Obstacles:
    """Return a city's prisms, in its own order, as the airspace takes them."""
    kinds = np.array([city.kind(index) for index in range(len(city))], str)
    datums = np.select([kinds == TREES, kinds == WIRE], [Datum.GROUND, Datum.ENDS], Datum.FOOT)
    solids = np.where(kinds == BUILDING, ObstacleKind.BUILDING, ObstacleKind.STRUCTURE)
    bases_m = above_ground_m(city.min_heights_m)
    return Obstacles(solids, city.outlines_m, bases_m, city.heights_m, top_datums=datums)


def zone_obstacles(zones: Sequence[Zone], city: City) -> Obstacles:
    """Return no-fly zones as the airspace takes them."""
    limits_m = np.reshape([(zone.floor_m, zone.ceiling_m) for zone in zones], (-1, 2)).T
    are_amsl = np.reshape([(z.floor_is_amsl, z.ceiling_is_amsl) for z in zones], (-1, 2)).T
    z_m = limits_m - (city.origin_amsl_m or 0.0)
    bases_m, tops_m = np.where(are_amsl, z_m, [above_ground_m(limits_m[0]), limits_m[1]])
    base_datums, top_datums = np.where(are_amsl, Datum.ORIGIN, Datum.GROUND)
    outlines_m, steps = np.array([z.outline for z in zones], object), [z.since_step for z in zones]
    return Obstacles(
        ObstacleKind.NO_FLY, outlines_m, bases_m, tops_m, base_datums, top_datums, steps
    )


@lru_cache(maxsize=4)
def _space(
    city: City, is_fenced: bool, zones: tuple[Zone, ...], box_m: tuple[Vec, Vec], slack_m: float
) -> Space:
    outlines_m = city.fence.outlines_m if is_fenced else np.empty(0, object)
    unmapped = Obstacles(ObstacleKind.UNMAPPED, outlines_m, -np.inf, _SKY_M, *[Datum.ORIGIN] * 2)
    groups = [city_obstacles(city), unmapped, zone_obstacles(zones, city)]
    return build_space(groups, *box_m, city.height_map, slack_m)
