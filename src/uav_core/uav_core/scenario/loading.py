"""From a scenario file to a mission, with every flight checked before any flies."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from uav_core import limits
from uav_core.city.catalogue import DEFAULT_CITY, load_city
from uav_core.city.model import City
from uav_core.errors import InputError, raise_if_any, suggest
from uav_core.frame import Frame
from uav_core.mission import Episode, Mission, bounds_around, empty_mission
from uav_core.scenario.changes import read_changes
from uav_core.scenario.checking import checked
from uav_core.scenario.flights import FlightResolver
from uav_core.scenario.overrides import Overrides
from uav_core.scenario.schema import OPEN_AIR, Geo, ScenarioFile, Shape
from uav_core.scenario.shapes import read_zones, spot_m, with_obstacles
from uav_core.scenario.timetable import Request, read_timetable
from uav_core.scenario.tracks import read_intruders
from uav_core.scenario.yaml_file import YamlFile, read_yaml
from uav_core.settings import Settings

_NO_OVERRIDES = Overrides()


def load_scenario(
    path: Path, overrides: Overrides = _NO_OVERRIDES, seed: int | None = None
) -> Mission:
    file = read_yaml(path)
    scenario, settings = _read(file, overrides)
    problems: list[str] = []
    if isinstance(scenario.flights, str):
        source = path.parent / scenario.flights
        requests = read_timetable(source, problems)
    else:
        source = path
        limits.refuse_over(len(scenario.flights), limits.FLIGHTS, "flights", path)
        requests = [
            Request(entry, file.where(("flights", index)), {})
            for index, entry in enumerate(scenario.flights)
        ]
    mission = _setting_of(scenario, file, settings, requests)
    resolver = FlightResolver(mission, problems)
    for name, spot in scenario.vertiports.items():
        resolver.add_vertiport(name, spot, file.where(("vertiports", name)))
    flights = resolver.resolve(requests, source)
    raise_if_any(problems)
    episode = Episode(
        seed=scenario.seed if seed is None else seed,
        flights=flights,
        intruders=read_intruders(scenario.intruders, file, mission.city.frame),
        changes=read_changes(scenario.changes, file, mission, flights, resolver),
    )
    raise_if_any(problems)
    clock_start = resolver.clock.iso_start() if resolver.clock else ""
    return mission.but(episodes=(episode,), clock_start=clock_start)


def _read(file: YamlFile, overrides: Overrides) -> tuple[ScenarioFile, Settings]:
    known = [*ScenarioFile.model_fields, *Settings.model_fields]
    raise_if_any(
        [
            f"{file.where((key,))}: unknown key '{key}'." + suggest(key, known)
            for key in file.data
            if key not in known
        ]
    )
    own = {key: value for key, value in file.data.items() if key in ScenarioFile.model_fields}
    scenario = checked(ScenarioFile, own, file.where)
    is_planned = (
        isinstance(scenario.flights, str)
        if scenario.plan_departures is None
        else scenario.plan_departures
    )
    defaults = {**overrides.defaults, "departures.enabled": int(is_planned)}
    return scenario, replace(overrides, defaults=defaults).settings(file)


def _setting_of(
    scenario: ScenarioFile, file: YamlFile, settings: Settings, requests: list[Request]
) -> Mission:
    """Return the mission's city, airspace and zones, with no flights yet."""
    ends = [end for request in requests for end in (request.entry.start, request.entry.goal)]
    ends += [change.goal for change in scenario.changes if change.goal]
    spots = [*scenario.vertiports.values(), *(end for end in ends if not isinstance(end, str))]
    name = scenario.city or (OPEN_AIR if scenario.obstacles else DEFAULT_CITY)
    if scenario.origin and name != OPEN_AIR:
        raise InputError(f"{file.where(('origin',))}: a city has an origin of its own")
    try:
        city = _open_air(scenario, spots) if name == OPEN_AIR else load_city(name, file.path.parent)
    except InputError as error:
        raise InputError(f"{file.where(('city',))}: {error}") from error
    city = with_obstacles(city, scenario.obstacles, file)
    mission = empty_mission(city, settings, title=file.path.stem)
    bounds_m = mission.spec.bounds_m
    if name == OPEN_AIR and spots:  # with no map to end at, the airspace holds every flight
        points_m = np.array([spot_m(spot, city.frame) for spot in spots])
        limits.refuse_over(np.abs(points_m).max(), limits.EXTENT_M, "m from the origin", file.path)
        bounds_m = bounds_around([*city.outlines_m, shapely.multipoints(points_m)], settings)
    zones = read_zones(scenario.no_fly, file, city.frame, bounds_m)
    return mission.but(bounds_m=bounds_m, zones=zones)


def _open_air(scenario: ScenarioFile, ends: list[list[float] | Geo]) -> City:
    shapes = [s for s in (*scenario.obstacles, *scenario.no_fly) if isinstance(s, Shape)]
    spots = [*ends, *(spot for shape in shapes for spot in shape.spots)]
    scripted = (entry for entry in scenario.intruders if not isinstance(entry, str))
    spots += [spot for entry in scripted for spot in entry.waypoints]
    spots += [spot for change in scenario.changes if change.close for spot in change.close.spots]
    on_globe = [spot for spot in spots if isinstance(spot, Geo)]
    has_degrees = on_globe or any(isinstance(zone, str) for zone in scenario.no_fly)
    if has_degrees and len(on_globe) < len(spots) and not scenario.origin:
        raise InputError(
            "with no city, nothing ties the places in metres to those in latitude and longitude. "
            "Name a city, or add origin: {lat: ..., lon: ...}"
        )
    origin = scenario.origin or next(iter(on_globe), Geo(lat=0, lon=0))
    return City.open_air(Frame(origin.lat, origin.lon))
