"""Planning one path for `uav plan` and the API, between places in metres or in degrees."""

from collections.abc import Mapping, Sequence
from typing import Any

from uav_core.mission.clearings import with_clearings
from uav_core.mission.model import Mission
from uav_core.mission.places import PlaceError
from uav_core.mission.routes import Code, Route
from uav_core.scenario.checking import checked
from uav_core.scenario.degrees import SMALLEST_FLIGHT_M, DegreeCheck
from uav_core.scenario.schema import Geo
from uav_core.scenario.spots import locate_spot, spot_point_m
from uav_core.support.errors import InputError, collecting, raise_if_any
from uav_planner.planner import Planner

End = Sequence[float] | Mapping[str, Any]  # x, y and z; or lat, lon and perhaps alt_m or amsl_m

BAD_END_CODES = (Code.OUTSIDE_AIRSPACE, Code.START_BLOCKED, Code.GOAL_BLOCKED)


def plan_between(mission: Mission, start: End, goal: End, planner: Planner | None = None) -> Route:
    """Plan a route between two places, each given in metres or as latitude and longitude.

    Raise InputError for a place that is misspelt, or has degrees in the place of metres.
    """
    problems: list[str] = []
    spots: dict[str, list[float] | Geo] = {}
    for name, end in (("start", start), ("goal", goal)):
        with collecting(problems):
            spots[name] = _spot(end, f"the {name}")
    degrees = DegreeCheck(mission.settings, mission)
    degrees.note_size(spots.values(), min(SMALLEST_FLIGHT_M, mission.settings.world.arrival_m))
    for name, spot in spots.items():
        with collecting(problems):
            degrees.check([spot], f"the {name}")
    raise_if_any(problems)
    try:
        ends_m = [spot_point_m(spot, mission.city) for spot in spots.values()]
    except PlaceError as error:
        raise InputError(f"the start or the goal {error}") from error
    route = (planner or Planner(mission)).plan(*ends_m)
    if route.code in BAD_END_CODES:  # say why in the user's own terms
        mission = with_clearings(mission, ends_m)
        for name, spot in spots.items():
            try:
                locate_spot(mission, spot)
            except PlaceError as error:
                problems.append(f"The {name} {error}.")
    return Route(route.code, " ".join(problems)) if problems else route


def _spot(end: End, what: str) -> list[float] | Geo:
    if isinstance(end, Mapping):
        return checked(Geo, dict(end), lambda _: what)
    if len(end) != 3:
        raise InputError(f"{what} should have 3 numbers, not {len(end)}")
    return [float(value) for value in end]
