"""Loading a scenario file into a mission, with every flight checked before any flies."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from uav_core.city.catalogue import load_city
from uav_core.city.frame import Frame
from uav_core.city.model import City
from uav_core.mission.clearings import with_clearings
from uav_core.mission.flights import Episode, Flight, Intruder
from uav_core.mission.model import FLAT_OVER_TERRAIN, Mission, bounds_around, empty_mission
from uav_core.mission.places import PlaceError
from uav_core.mission.service import Service
from uav_core.scenario.degrees import degree_check_of, shapes_in_degrees
from uav_core.scenario.demand import demands_of
from uav_core.scenario.drops import read_drops
from uav_core.scenario.entries import Scenario, listed_flights, read_entries
from uav_core.scenario.flights import FlightResolver, timeline_of
from uav_core.scenario.hovering import hovering_problems
from uav_core.scenario.hubs import hub_fleets, hub_pads
from uav_core.scenario.legs import leg_problems
from uav_core.scenario.overrides import Overrides
from uav_core.scenario.schema import OPEN_AIR, Geo, Shape, Spot
from uav_core.scenario.shapes import with_obstacles
from uav_core.scenario.spots import spot_m, spot_point_m
from uav_core.scenario.timetable import read_timetable
from uav_core.scenario.tracks import read_intruders
from uav_core.scenario.vehicles import vehicle_types
from uav_core.scenario.yaml_file import read_yaml
from uav_core.scenario.zones.loading import with_zones
from uav_core.scenario.zones.periods import Calendar
from uav_core.settings import Settings
from uav_core.settings.flight import OPEN_MARGIN_M
from uav_core.support import limits
from uav_core.support.errors import InputError, collecting, raise_if_any
from uav_core.vehicle.margins import margins_of, onboard_settings

_NO_OVERRIDES = Overrides()


def load_scenario(
    path: Path | str, overrides: Overrides = _NO_OVERRIDES, seed: int | None = None
) -> Mission:
    """Load a scenario YAML file, with the city, timetable and zones it names, as a mission.

    `overrides` go over the file's settings, and `seed` over its seed. Raise one InputError that
    lists all problems of the scenario, its files and its settings.
    """
    return load_service(Path(path), overrides, seed)[0]


def load_service(
    path: Path, overrides: Overrides = _NO_OVERRIDES, seed: int | None = None
) -> tuple[Mission, Service]:
    """As `load_scenario`, with the service too, which can draw the flights of other seeds."""
    problems: list[str] = []
    file = loaded = None
    with collecting(problems):
        file = read_yaml(path, problems)
        loaded = _load(read_entries(file, problems), overrides, seed)
    if file is None:
        overrides.valid_settings(None, problems)
    raise_if_any(problems)
    assert loaded
    return loaded


def _load(
    scenario: Scenario, overrides: Overrides, seed: int | None
) -> tuple[Mission, Service] | None:
    """Build the mission. Go on past each problem with whatever is valid, to find the next too."""
    entries, problems = scenario.entries, scenario.problems
    settings = _settings_of(scenario, overrides)
    with collecting(problems):
        if not isinstance(entries.flights, str):
            scenario.requests = listed_flights(entries.flights, scenario.file, problems)
        elif entries.flights:
            scenario.requests = read_timetable(scenario.flights_path, scenario.vertiports, problems)
    for index, demand in enumerate(entries.demand):
        scenario.drops.append([])
        with collecting(problems):
            scenario.drops[-1] = read_drops(scenario, demand, scenario.where("demand", index))
    vehicles = vehicle_types(scenario, settings)

    mission = None
    if not scenario.left_out.keys() & {("city",), ("origin",)}:
        with collecting(problems):
            mission = _empty_mission_of(scenario, settings).but(vehicles=vehicles)
    degrees = degree_check_of(scenario, settings, mission)
    in_degrees = shapes_in_degrees(scenario, degrees)
    problems += in_degrees.values()
    timeline = timeline_of(scenario)
    if mission:
        calendar = Calendar(timeline.clock, timeline.last_departure_s, mission.city.frame)
        with collecting(problems):
            mission = with_zones(scenario, mission, calendar, in_degrees)
    unplaced = list(_placing_problems(scenario, settings, mission))
    problems += unplaced
    if mission and not unplaced:
        mission = _with_clearings(scenario, mission)

    resolver = FlightResolver(scenario, None if unplaced else mission, degrees, timeline)
    flights = resolver.flights()
    intruders: tuple[Intruder, ...] = ()
    if mission:
        with collecting(problems):
            intruders = read_intruders(scenario, mission.city, degrees)
    changes = resolver.changes(_closed_zones(scenario, mission), settings.world.step_s)
    problems += leg_problems(scenario, flights, changes, settings)
    problems += hovering_problems(scenario, flights, settings)
    service = Service(tuple(flights.values()), (), {})
    if mission and not unplaced:
        demands = demands_of(scenario, mission, resolver, timeline)
        service = Service(service.listed, demands, hub_pads(scenario, mission, resolver))
        mission = mission.but(fleets=hub_fleets(scenario, service.kinds))
    if mission and any("no-fly zone '" in problem for problem in problems):
        problems[-1] += "".join(f"\n  {note}" for note in mission.spec.zone_notes)  # they say why
    if problems or not mission:
        return None
    seed = entries.seed if seed is None else seed
    drawn = service.flights(mission, seed)
    _check_drawn(drawn, scenario.where("demand"))
    episode = Episode(seed=seed, flights=drawn, intruders=intruders, changes=changes)
    clock_start = timeline.clock.iso_start() if timeline.clock else ""
    return mission.but(episodes=(episode,), clock_start=clock_start), service


def _check_drawn(flights: tuple[Flight, ...], where: str) -> None:
    limits.refuse_over(len(flights), limits.FLIGHTS, "flights, with return legs", where)
    if not flights:
        raise InputError(f"{where}: with this seed no order comes. Raise per_hour or minutes")
    name, count = Counter(flight.id for flight in flights).most_common(1)[0]
    if count > 1:
        raise InputError(f"{where}: an order or a return leg gets the id '{name}', which is taken")


def _settings_of(scenario: Scenario, overrides: Overrides) -> Settings:
    is_planned = scenario.entries.plan_departures
    if is_planned is None:
        is_planned = isinstance(scenario.entries.flights, str) or bool(scenario.entries.demand)
    defaults = {**overrides.defaults, "departures.enabled": is_planned}
    return replace(overrides, defaults=defaults).valid_settings(scenario.file, scenario.problems)


def _city_of(scenario: Scenario) -> City:
    origin = scenario.entries.origin
    if scenario.city_name == OPEN_AIR:
        on_globe = (spot for spot in scenario.all_spots() if isinstance(spot, Geo))
        origin = origin or next(on_globe, Geo(lat=0, lon=0))
        return City.open_air(Frame(origin.lat, origin.lon))
    if origin:
        scenario.problems.append(f"{scenario.where('origin')}: a city has an origin of its own")
    try:
        return load_city(scenario.city_name, scenario.file.path.parent)
    except InputError as error:
        raise InputError(f"{scenario.where('city')}: {error}") from error


def _empty_mission_of(scenario: Scenario, settings: Settings) -> Mission:
    """Return the mission's city and airspace, with no zones or flights yet."""
    city = with_obstacles(_city_of(scenario), scenario)
    spots, path = scenario.flown_spots(), scenario.file.path
    if city.is_of_format_1 and settings.airspace.margin_m is None and _leaves_map(city, spots):
        settings = settings.changed({"airspace.margin_m": OPEN_MARGIN_M})  # that format's default
    mission = empty_mission(city, settings, title=path.stem)
    bounds_m = mission.spec.bounds_m
    if scenario.city_name == OPEN_AIR and spots:  # with no map, the airspace holds every flight
        points_m = np.array([spot_m(spot, city.frame) for spot in spots])
        limits.refuse_over(np.abs(points_m).max(), limits.EXTENT_M, "m from the origin", path)
        bounds_m = bounds_around([*city.outlines_m, shapely.multipoints(points_m)], settings)
    _refuse_empty(scenario, mission := mission.but(bounds_m=bounds_m))
    return mission


def _refuse_empty(scenario: Scenario, mission: Mission) -> None:
    """Refuse sides of the airspace that, with those that are not set, leave nothing."""
    (west, south, east, north), inset_m = mission.spec.bounds_m, 0.0
    with suppress(InputError):  # it is reported with the disturbances
        inset_m = mission.margins.error_m
    airspace, box = mission.settings.airspace, shapely.box(west, south, east, north)
    sides = [
        n for n in ("west_m", "east_m", "south_m", "north_m") if getattr(airspace, n) is not None
    ]
    is_off_map = mission.is_fenced and not box.intersects(mission.city.ground_m)
    if sides and (min(east - west, north - south) <= 2 * inset_m or is_off_map):
        raise InputError(
            f"{scenario.where('airspace')}: with airspace.{' and '.join(sides)}, no room is left "
            f"to fly{' over the mapped ground' * is_off_map}: x would run from {west:g} to "
            f"{east:g} m, and y from {south:g} to {north:g} m. Move those sides, which are in "
            "metres from the origin, or set all four"
        )


def _with_clearings(scenario: Scenario, mission: Mission) -> Mission:
    points_m = []
    for spot in scenario.flown_spots():
        with suppress(PlaceError):  # it is reported with its flight
            points_m.append(spot_point_m(spot, mission.city))
    return with_clearings(mission, points_m)


def _leaves_map(city: City, spots: list[Spot]) -> bool:
    points_m = np.reshape([spot_m(spot, city.frame) for spot in spots], (-1, 2))
    return not shapely.intersects_xy(city.ground_m, points_m).all()


def _placing_problems(
    scenario: Scenario, settings: Settings, mission: Mission | None
) -> Iterator[str]:
    """Yield the problems that make it pointless to check any start or goal."""
    if scenario.city_name == OPEN_AIR and "origin" not in scenario.file.data:
        are_degrees = [isinstance(spot, Geo) for spot in scenario.all_spots()]
        has_geojson = any(isinstance(zone, str) for zone in scenario.entries.no_fly)
        if (any(are_degrees) or has_geojson) and not all(are_degrees):
            yield (
                f"{scenario.where('city')}: with no city, nothing ties the places in metres to "
                "those in latitude and longitude. Name a city, or add origin: {lat: ..., lon: ...}"
            )
    if mission and mission.city.terrain and settings.airspace.is_flat:
        yield f"{scenario.where('airspace')}: {FLAT_OVER_TERRAIN}"
    try:
        _ = mission.onboard if mission else onboard_settings(settings, margins_of(settings))
    except InputError as error:  # the safety margins leave no room to fly
        yield f"{scenario.where('disturbance')}: {error}"


def _closed_zones(scenario: Scenario, mission: Mission | None) -> set[str]:
    """Return the zones that a change may open. Bad ones count, so as not to be reported twice."""
    names = {zone.name for zone in mission.spec.zones} if mission else set()
    if scenario.problems:
        names |= {shape.name for shape in scenario.entries.no_fly if isinstance(shape, Shape)}
        entries = (entry for entry in scenario.left_out.values() if isinstance(entry, dict))
        zones = (entry.get("close", entry) for entry in entries)
        names |= {str(zone.get("name")) for zone in zones if isinstance(zone, dict)}
    return names
