"""Each flight's way from its start to its goal, as straight legs that keep their clearance."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats
from uav_core.clearance import is_clear, kept_margin_m, stays_in_airspace
from uav_core.fleet.model import Fleet
from uav_core.messages.standard import whole_path_m
from uav_core.mission.routes import NEARLY, Code, RouteKey, route_key
from uav_core.numeric.vectors import Vec, as_vec
from uav_core.vehicle.phases import IN_COLUMN, Phase
from uav_sim.analysis.paths import subdivided
from uav_sim.analysis.playback import Playback
from uav_tracker.speed import leg_room_m

_LONGEST_LEG_M = 1000.0  # on so short a leg, every autopilot's straight line is ours
_OFF_TRACK_M = 2.0  # how far a leg may be from the flown track that it stands for


@dataclass(frozen=True)
class Itinerary:
    """One flight's route, in metres in the map frame."""

    row: int  # of the flight in its episode
    id: str
    points_m: Floats  # (n, 3), between the tops of any columns
    speeds_mps: Floats  # (n - 1,), for each leg
    start_pad_m: Vec | None  # None where it starts in the air
    goal_pad_m: Vec | None
    is_rerouted: bool
    has_arrived: bool

    @property
    def whole_m(self) -> Floats:
        """The (n, 3) points with the pads."""
        ends_m = (self.start_pad_m, *self.points_m, self.goal_pad_m)
        return np.array([point_m for point_m in ends_m if point_m is not None])


def itineraries(playback: Playback) -> list[Itinerary]:
    """Replay an episode, and return the itinerary of each flight that has a route.

    A rerouted flight goes as it flew until it asked for its last route, and then along that.
    """
    flown_m, fleet = _flown_before_requests(playback), playback.fleet
    keys = (route_key(uav, "route_revision") for uav in fleet.uavs)
    return [
        _itinerary(fleet, key, flown_m.get(key, []))
        for key in keys
        if key in fleet.routes.routes and fleet.routes.routes[key].code == Code.OK
    ]


def _flown_before_requests(playback: Playback) -> dict[RouteKey, list[Vec]]:
    """Return, for each later route, where its UAV had flown since the top of its column."""
    fleet = playback.fleet
    rerouted = [row for _, row, revision in fleet.routes.routes if revision]
    tracks_m: dict[int, list[Vec]] = defaultdict(list)
    before_m: dict[RouteKey, list[Vec]] = {}
    for _ in playback:
        for row in np.intersect1d(fleet.airborne_rows(), rerouted).tolist():
            uav = fleet.uavs[row]
            key = route_key(uav, "asked_revision")
            if uav["is_ferrying"] or IN_COLUMN[uav["phase"]]:
                continue
            tracks_m[row].append(as_vec(uav["position_m"]))
            if key not in before_m:
                before_m[key] = tracks_m[row].copy()
    return before_m


def _itinerary(fleet: Fleet, key: RouteKey, flown_m: list[Vec]) -> Itinerary:
    episode, route, row = fleet.episodes[0], fleet.routes.routes[key], key[1]
    flight, points_m, last_m = episode.flights[row], route.points_m, route.points_m[-1]
    is_rerouted = bool(key[2]) and as_vec(points_m[0]) != flight.start.top_m
    if is_rerouted:
        before_m = np.array([flight.start.top_m, *flown_m, points_m[0]])
        clearance_m = fleet.mission.settings.planner.clearance_m
        legs_m = _straightened(fleet.initial_mission.space, before_m, clearance_m)
        points_m = np.vstack([legs_m[:-1], points_m])
    goal_m = as_vec(whole_path_m(episode, key, route)[-1])
    points_m = subdivided(points_m, _LONGEST_LEG_M)
    has_pad = bool(flight.start.column_m) or goal_m != as_vec(last_m)
    return Itinerary(
        row=row,
        id=flight.id,
        points_m=points_m,
        speeds_mps=_speeds_mps(fleet, points_m, flight.max_speed_mps, is_cruising=has_pad),
        start_pad_m=flight.start.point_m if flight.start.column_m else None,
        goal_pad_m=None if goal_m == as_vec(last_m) else goal_m,
        is_rerouted=is_rerouted,
        has_arrived=fleet.uavs["phase"][row] == Phase.ARRIVED,
    )


def _speeds_mps(fleet: Fleet, points_m: Floats, top_mps: float, *, is_cruising: bool) -> Floats:
    """Return each leg's speed. As in the tracker, a cruising flight slows down near walls."""
    mission, legs = fleet.initial_mission.onboard, range(len(points_m) - 1)
    gap_s = NEARLY * mission.settings.planner.gap_s
    if not (gap_s and is_cruising):
        return np.full(len(legs), top_mps)
    rooms_m = [leg_room_m(points_m, leg, gap_s * top_mps, mission.space) for leg in legs]
    return np.divide(rooms_m, gap_s)


def _straightened(space: Space, track_m: Floats, clearance_m: float) -> Floats:
    """Thin a track by Douglas and Peucker's method, to legs that keep its own clearance too."""
    rooms_m = np.array([kept_margin_m(space, as_vec(point), clearance_m) for point in track_m])
    kept, ends = [0], [len(track_m) - 1]
    while ends:
        first, last = kept[-1], ends[-1]
        a, b, inner_m = track_m[first], track_m[last], track_m[first + 1 : last]
        shares = (inner_m - a) @ (b - a) / max((b - a) @ (b - a), 1e-12)
        off_m = np.linalg.norm(a + np.outer(shares.clip(0, 1), b - a) - inner_m, axis=1)
        is_straight = not len(inner_m) or (
            off_m.max() <= _OFF_TRACK_M
            and is_clear(space, as_vec(a), as_vec(b), NEARLY * rooms_m[first : last + 1].min())
            and stays_in_airspace(space, as_vec(a), as_vec(b), 0.01)
        )
        if is_straight:
            kept.append(ends.pop())
        else:
            ends.append(first + 1 + int(off_m.argmax()))
    return track_m[kept]
