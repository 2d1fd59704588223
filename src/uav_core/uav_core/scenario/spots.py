"""Places as users write them, in metres or in degrees: finding them, and checking one."""

from collections.abc import Sequence

import numpy as np

from uav_core.city.frame import Frame
from uav_core.mission.flights import Place
from uav_core.mission.model import Mission
from uav_core.mission.places import (
    OutsideError,
    as_metres,
    is_over_airspace,
    locate,
    surface_height_m,
)
from uav_core.numeric.vectors import Vec
from uav_core.scenario.entries import Request
from uav_core.scenario.schema import Geo, ScenarioFile, Shape
from uav_core.scenario.yaml_file import Keys


def spot_m(spot: list[float] | Geo, frame: Frame) -> tuple[float, float]:
    """Return the metres east and north."""
    x, y = frame.to_map(np.array([[spot.lon, spot.lat]]))[0] if isinstance(spot, Geo) else spot[:2]
    return float(x), float(y)


def locate_spot(mission: Mission, spot: list[float] | Geo, vertiport: str = "") -> Place:
    """Raise PlaceError if no flight can start or end there. It words points as the spot is."""
    frame = mission.city.frame
    x, y = spot_m(spot, frame)
    z = spot.alt_m if isinstance(spot, Geo) else next(iter(spot[2:]), None)
    if not is_over_airspace(mission, x, y) and isinstance(spot, Geo):
        if is_over_airspace(mission, *frame.to_map(np.array([[spot.lat, spot.lon]]))[0]):
            raise OutsideError("has its latitude and longitude swapped")
        x, y = np.nan_to_num((x, y)).tolist()
    elif z is None and vertiport:
        z = surface_height_m(mission, x, y)

    def as_degrees(point_m: Vec) -> str:
        lon, lat = frame.to_globe(np.array([point_m[:2]]))[0]
        return f"{{lat: {lat:.6f}, lon: {lon:.6f}, alt_m: {point_m[2]:g}}}"

    show = as_degrees if isinstance(spot, Geo) else as_metres
    return locate(mission, (x, y, z or 0.0), vertiport, show)


def flown_spots(scenario: ScenarioFile, requests: list[Request]) -> list[list[float] | Geo]:
    """Return the vertiports, and all other places where a flight starts or ends."""
    ends = [end for request in requests for end in (request.entry.start, request.entry.goal)]
    ends += [change.goal for change in scenario.changes if change.goal]
    return [*scenario.vertiports.values(), *(end for end in ends if not isinstance(end, str))]


def listed_shapes(scenario: ScenarioFile) -> list[tuple[Keys, Shape]]:
    """Return the obstacles and zones that stand in the scenario itself, with their keys."""
    entries: dict[str, Sequence[object]] = {
        "obstacles": scenario.obstacles,
        "no_fly": scenario.no_fly,
        "changes": [change.close for change in scenario.changes],
    }
    return [
        ((key, index), shape)
        for key, shapes in entries.items()
        for index, shape in enumerate(shapes)
        if isinstance(shape, Shape)
    ]


def all_spots(scenario: ScenarioFile, requests: list[Request]) -> list[list[float] | Geo]:
    shapes = listed_shapes(scenario)
    scripted = (entry for entry in scenario.intruders if not isinstance(entry, str))
    return [
        *flown_spots(scenario, requests),
        *(spot for keys, shape in shapes if keys[0] != "changes" for spot in shape.spots),
        *(spot for entry in scripted for spot in entry.waypoints),
        *(spot for keys, shape in shapes if keys[0] == "changes" for spot in shape.spots),
    ]
