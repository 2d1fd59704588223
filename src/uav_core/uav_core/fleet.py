"""The flights of one or many episodes, as the arrays that every stage works on."""

import math
from collections.abc import Sequence

import numpy as np

from uav_core.arrays import Ints, Records
from uav_core.kernels import allocating_kernel
from uav_core.mission import Episode, Mission
from uav_core.routes import RouteTable
from uav_core.state import COMMAND, NEVER, NOBODY, UAV, Hold, Phase, is_airborne, is_present

ANNOUNCING = -1  # the step before an episode's first


class Fleet:
    """A row for each flight. Rows are ordered by episode, then as the scenario lists them."""

    def __init__(self, mission: Mission, episodes: Sequence[Episode]) -> None:
        self.mission = mission
        self.episodes = sorted(episodes, key=lambda episode: episode.number)
        self.episode_starts = np.cumsum([0, *(len(episode.flights) for episode in self.episodes)])
        self.uavs = np.zeros(self.episode_starts[-1], UAV)
        for episode, first in zip(self.episodes, self.episode_starts, strict=False):
            self._fill(episode, first)
        self.commands = np.zeros(len(self.uavs), COMMAND)
        self.commands["uav"] = self.uavs["uav"]
        self.commands["shield_neighbour"] = NOBODY
        self.routes = RouteTable()
        self.top_speed_mps = float(self.uavs["max_speed_mps"].max())

    def _fill(self, episode: Episode, first_row: int) -> None:
        flights, step_s = episode.flights, self.mission.settings.world.step_s
        uavs = self.uavs[first_row : first_row + len(flights)]
        uavs["episode"], uavs["seed"], uavs["step"] = episode.number, episode.seed, ANNOUNCING
        uavs["uav"] = np.arange(len(flights))
        uavs["position_m"] = uavs["start_m"] = [flight.start.point_m for flight in flights]
        uavs["goal_m"] = [flight.goal.point_m for flight in flights]
        uavs["start_column_m"] = [flight.start.column_m for flight in flights]
        uavs["goal_column_m"] = [flight.goal.column_m for flight in flights]
        uavs["max_speed_mps"] = [flight.max_speed_mps for flight in flights]
        uavs["depart_step"] = [math.ceil(round(flight.depart_s / step_s, 6)) for flight in flights]
        for name in ("departed_step", "ended_step", "route_due_step", "loaded_revision"):
            uavs[name] = NEVER
        last_row_of: dict[str, int] = {}
        for index in np.argsort(uavs["depart_step"], kind="stable"):
            uavs["follows_row"][index] = last_row_of.get(flights[index].aircraft, NOBODY)
            if flights[index].aircraft:
                last_row_of[flights[index].aircraft] = first_row + index

    @property
    def tick(self) -> tuple[int, int]:
        """The first episode's number, and its step."""
        return (self.episodes[0].number, int(self.uavs["step"][0]))

    @property
    def time_s(self) -> float:
        return self.tick[1] * self.mission.settings.world.step_s

    def airborne_rows(self) -> Ints:
        return _airborne_rows(self.uavs)

    def present_rows(self) -> Ints:
        """Return the UAVs that are airborne, or were until the end of the step just flown."""
        return present_rows(self.uavs)

    def listed_rows(self) -> Ints:
        """Return the UAVs that a state message lists: due, airborne, or ended at this step."""
        return _listed_rows(self.uavs)

    def load_routes(self, rows: Ints) -> bool:
        """Make these rows' routes ready for kernels. Return False if one has not come yet."""
        return self.routes.load(self.uavs, _unloaded_rows(self.uavs, rows))

    def mirror(self, step: int, listed: Records) -> None:
        """Take on a state that another process listed. The fleet must hold just that episode."""
        uavs = self.uavs
        uavs["step"] = step
        # A UAV that is not listed is not yet due, or is gone; how it ended is not known here.
        unknown = (uavs["depart_step"] <= step) & (uavs["phase"] < Phase.ARRIVED.value)
        uavs["phase"][unknown], uavs["hold"][unknown] = Phase.CANCELLED.value, Hold.NONE.value
        copy_fields(listed, uavs)


def copy_fields(source: Records, target: Records) -> None:
    """Write each record of `source` into the row of `target` that its `uav` field names."""
    target[list(source.dtype.names or ())][source["uav"]] = source


@allocating_kernel
def _airborne_rows(uavs: Records) -> Ints:
    return np.array([row for row in range(len(uavs)) if is_airborne(uavs[row])], np.int64)


@allocating_kernel
def present_rows(uavs: Records) -> Ints:
    return np.array([row for row in range(len(uavs)) if is_present(uavs[row])], np.int64)


@allocating_kernel
def _listed_rows(uavs: Records) -> Ints:
    listed = [
        row
        for row in range(len(uavs))
        if Phase.WAITING <= uavs[row].phase <= Phase.LANDING
        or uavs[row].ended_step == uavs[row].step != NEVER
    ]
    return np.array(listed, np.int64)


@allocating_kernel
def _unloaded_rows(uavs: Records, rows: Ints) -> Ints:
    stale = [row for row in rows if uavs[row].loaded_revision != uavs[row].route_revision]
    return np.array(stale, np.int64)
