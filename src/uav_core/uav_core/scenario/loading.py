"""From a scenario file to a mission, with every flight checked before any flies."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from uav_core.city.catalogue import DEFAULT_CITY, load_city
from uav_core.city.frame import Frame
from uav_core.city.model import City
from uav_core.mission.flights import Episode, Intruder
from uav_core.mission.model import Mission, bounds_around, empty_mission
from uav_core.scenario.changes import read_changes
from uav_core.scenario.degrees import degree_check_of, shapes_in_degrees
from uav_core.scenario.entries import Request, SoundScenario, listed_flights, read_entries
from uav_core.scenario.flights import FlightResolver
from uav_core.scenario.legs import leg_problems
from uav_core.scenario.overrides import Overrides
from uav_core.scenario.schema import OPEN_AIR, Geo, ScenarioFile, Shape, Spot
from uav_core.scenario.shapes import read_zones, with_obstacles
from uav_core.scenario.spots import all_spots, flown_spots, spot_m
from uav_core.scenario.timetable import read_timetable
from uav_core.scenario.tracks import read_intruders
from uav_core.scenario.yaml_file import YamlFile, read_yaml
from uav_core.settings import Settings
from uav_core.settings.flight import OPEN_MARGIN_M
from uav_core.support import limits
from uav_core.support.errors import InputError, collecting, raise_if_any
from uav_core.vehicle.margins import onboard_settings

_NO_OVERRIDES = Overrides()


def load_scenario(
    path: Path, overrides: Overrides = _NO_OVERRIDES, seed: int | None = None
) -> Mission:
    """Raise one InputError that lists all problems of the scenario, its files and its settings."""
    problems: list[str] = []
    file = mission = None
    with collecting(problems):
        file = read_yaml(path, problems)
        mission = _load(read_entries(file, problems), overrides, seed, problems)
    if file is None:
        overrides.sound_settings(None, problems)
    raise_if_any(problems)
    assert mission
    return mission


def _load(
    sound: SoundScenario, overrides: Overrides, seed: int | None, problems: list[str]
) -> Mission | None:
    """Go on past every problem, with whatever is sound, so that the next is found too."""
    scenario, file, left_out = sound
    settings = _settings_of(scenario, file, overrides, problems)
    vertiports = scenario.vertiports | {
        str(keys[1]): None for keys in left_out if keys[0] == "vertiports" and keys[1:]
    }
    source = file.path.parent / scenario.flights if isinstance(scenario.flights, str) else file.path
    requests: list[Request] = []
    with collecting(problems):
        if not isinstance(scenario.flights, str):
            requests = listed_flights(scenario.flights, file, problems)
        elif scenario.flights:
            requests = read_timetable(source, vertiports, problems)

    mission = None
    if not left_out.keys() & {("city",), ("origin",)}:
        with collecting(problems):
            mission = _setting_of(scenario, file, settings, requests, problems)
    degrees = degree_check_of(scenario, settings, mission, requests)
    in_degrees = shapes_in_degrees(scenario, file, degrees)
    problems += in_degrees.values()
    if mission:
        zones = {
            n: zone for n, zone in enumerate(scenario.no_fly) if ("no_fly", n) not in in_degrees
        }
        with collecting(problems):
            mission = mission.but(zones=read_zones(zones, file, mission, problems))
    # Either of these leaves no place that could be checked.
    unplaced = [*_untied_to_globe(scenario, file, requests), *_no_room_to_fly(settings, file)]
    problems += unplaced
    resolver = FlightResolver(None if unplaced else mission, degrees, problems)
    for name, spot in vertiports.items():
        resolver.add_vertiport(name, spot, file.where(("vertiports", name)))
    flights = resolver.resolve(requests, source)
    intruders: tuple[Intruder, ...] = ()
    if mission:
        with collecting(problems):
            frame = mission.city.frame
            intruders = read_intruders(scenario.intruders, file, frame, degrees, problems)
    rows = {r.entry.id: row for row, r in enumerate(requests) if "id" not in r.unread}
    closed = _closed_zones(sound, mission, has_problems=bool(problems))
    changes = read_changes(scenario.changes, file, settings.world.step_s, rows, closed, resolver)
    problems += leg_problems(requests, flights, changes, settings)
    if problems or not mission:
        return None
    episode = Episode(
        seed=scenario.seed if seed is None else seed,
        flights=tuple(flights.values()),
        intruders=intruders,
        changes=changes,
    )
    clock_start = resolver.clock.iso_start() if resolver.clock else ""
    return mission.but(episodes=(episode,), clock_start=clock_start)


def _settings_of(
    scenario: ScenarioFile, file: YamlFile, overrides: Overrides, problems: list[str]
) -> Settings:
    is_planned = (
        isinstance(scenario.flights, str)
        if scenario.plan_departures is None
        else scenario.plan_departures
    )
    defaults = {**overrides.defaults, "departures.enabled": is_planned}
    return replace(overrides, defaults=defaults).sound_settings(file, problems)


def _city_name(scenario: ScenarioFile, file: YamlFile) -> str:
    return scenario.city or (OPEN_AIR if file.data.get("obstacles") else DEFAULT_CITY)


def _setting_of(
    scenario: ScenarioFile,
    file: YamlFile,
    settings: Settings,
    requests: list[Request],
    problems: list[str],
) -> Mission:
    """Return the mission's city and airspace, with no zones or flights yet."""
    spots, name = flown_spots(scenario, requests), _city_name(scenario, file)
    if scenario.origin and name != OPEN_AIR:
        problems.append(f"{file.where(('origin',))}: a city has an origin of its own")
    try:
        city = (
            _open_air(scenario, requests) if name == OPEN_AIR else load_city(name, file.path.parent)
        )
    except InputError as error:
        raise InputError(f"{file.where(('city',))}: {error}") from error
    city = with_obstacles(city, scenario.obstacles, file, problems)
    if city.is_of_format_1 and settings.airspace.margin_m is None and _leaves_map(city, spots):
        settings = settings.changed({"airspace.margin_m": OPEN_MARGIN_M})  # that format's default
    mission = empty_mission(city, settings, title=file.path.stem)
    bounds_m = mission.spec.bounds_m
    if name == OPEN_AIR and spots:  # with no map to end at, the airspace holds every flight
        points_m = np.array([spot_m(spot, city.frame) for spot in spots])
        limits.refuse_over(np.abs(points_m).max(), limits.EXTENT_M, "m from the origin", file.path)
        bounds_m = bounds_around([*city.outlines_m, shapely.multipoints(points_m)], settings)
    return mission.but(bounds_m=bounds_m)


def _leaves_map(city: City, spots: list[Spot]) -> bool:
    points_m = np.reshape([spot_m(spot, city.frame) for spot in spots], (-1, 2))
    return not shapely.intersects_xy(city.ground_m, points_m).all()


def _open_air(scenario: ScenarioFile, requests: list[Request]) -> City:
    on_globe = (spot for spot in all_spots(scenario, requests) if isinstance(spot, Geo))
    origin = scenario.origin or next(on_globe, Geo(lat=0, lon=0))
    return City.open_air(Frame(origin.lat, origin.lon))


def _untied_to_globe(scenario: ScenarioFile, file: YamlFile, requests: list[Request]) -> list[str]:
    if "origin" in file.data or _city_name(scenario, file) != OPEN_AIR:
        return []
    forms = {isinstance(spot, Geo) for spot in all_spots(scenario, requests)}
    has_degrees = True in forms or any(isinstance(zone, str) for zone in scenario.no_fly)
    problem = (
        f"{file.where(('city',))}: with no city, nothing ties the places in metres to those in "
        "latitude and longitude. Name a city, or add origin: {lat: ..., lon: ...}"
    )
    return [problem] if has_degrees and False in forms else []


def _no_room_to_fly(settings: Settings, file: YamlFile) -> list[str]:
    try:
        onboard_settings(settings)
    except InputError as error:
        return [f"{file.where(('disturbance',))}: {error}"]
    return []


def _closed_zones(sound: SoundScenario, mission: Mission | None, has_problems: bool) -> set[str]:
    """Return the zones that a change may open. One that could not be read is not missed twice."""
    names = {zone.name for zone in mission.spec.zones} if mission else set()
    if has_problems:
        names |= {shape.name for shape in sound.entries.no_fly if isinstance(shape, Shape)}
        entries = (entry for entry in sound.left_out.values() if isinstance(entry, dict))
        zones = (entry.get("close", entry) for entry in entries)
        names |= {str(zone.get("name")) for zone in zones if isinstance(zone, dict)}
    return names
