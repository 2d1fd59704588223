"""The limited fleets of vertiports: which aircraft stand where, and which flights wait for one."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from uav_core.fleet.model import Fleet
from uav_core.mission.flights import Flight
from uav_core.vehicle.phases import ENDED, PENDING, Phase, has_ended
from uav_core.vehicle.records import NEVER, NOBODY

_RECHECK_STEPS = 600  # a flight that could have brought an aircraft may have been called off

_Base = tuple[int, str, str]  # an episode's number, a vertiport and a vehicle type


class Aircraft(NamedTuple):
    """An aircraft on the ground."""

    landed_step: int  # NEVER if it has not flown, and so is fully charged
    number: int  # among the mission's `aircraft`, or NOBODY
    charge_wh: float = 0.0


def aircraft_after(fleet: Fleet, row: int) -> Aircraft:
    """Return the aircraft of a flight that is over, as that left it."""
    uav = fleet.uavs[row]
    left_wh = uav["charge_wh"] - uav["used_wh"]
    return Aircraft(int(uav["ended_step"]), int(uav["aircraft"]), float(left_wh))


class Fleets:
    """Lends aircraft to flights: by priority, and then in order of departure."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._sizes = fleet, fleet.mission.spec.fleets
        self._standing: dict[_Base, list[Aircraft]] = defaultdict(list)  # a heap
        self._waiting: dict[_Base, list[tuple[float, int, int]]] = defaultdict(list)  # a heap
        self._lent: dict[int, Aircraft] = {}  # by the row of the trip's last leg
        self._is_settled = True
        for episode in fleet.episodes:
            self.begin(episode.number)

    def begin(self, episode: int) -> None:
        """Put every aircraft of an episode at its own vertiport."""
        for base in [base for base in {*self._standing, *self._waiting} if base[0] == episode]:
            self._standing[base], self._waiting[base] = [], []
        episodes = self._fleet.uavs["episode"]
        self._lent = {row: own for row, own in self._lent.items() if episodes[row] != episode}
        for number, (vertiport, vehicle, _) in enumerate(self._fleet.mission.spec.aircraft):
            self._standing[episode, vertiport, vehicle].append(Aircraft(NEVER, number))

    def serves(self, flight: Flight) -> bool:
        """Tell whether a flight takes its aircraft from a fleet."""
        is_own = flight.aircraft or flight.returns_from
        return not is_own and flight.start.vertiport in self._sizes

    def ask(self, row: int) -> None:
        """Queue a flight for an aircraft."""
        uav, flight = self._fleet.uavs[row], self._fleet.flight_in(row)
        queue = self._waiting[self._base(row, flight.start.vertiport)]
        heapq.heappush(queue, (-flight.priority, int(uav["depart_step"]), row))
        self._is_settled = False

    def advance(self, last_legs: dict[int, int]) -> Iterator[tuple[int, Aircraft | None]]:
        """Take back what has landed. Yield each flight that gets an aircraft, or never will.

        `last_legs` has the row of the return leg of each round trip.
        """
        uavs = self._fleet.uavs
        if self._lent and (are_over := ENDED[uavs["phase"][[*self._lent]]]).any():
            for row in [row for row, is_over in zip(self._lent, are_over, strict=True) if is_over]:
                # A return leg can be called off while its outbound flight still has the aircraft.
                if (before := uavs["follows_row"][row]) == NOBODY or has_ended(uavs[before]):
                    self._take_back(row, self._lent.pop(row))
        if self._is_settled and self._fleet.tick[1] % _RECHECK_STEPS:
            return
        self._is_settled = True
        for base, queue in self._waiting.items():
            while queue and self._standing[base]:
                if not has_ended(uavs[row := heapq.heappop(queue)[2]]):
                    aircraft = self._lent[last_legs.get(row, row)] = heapq.heappop(
                        self._standing[base]
                    )
                    yield row, aircraft
        for base, queue in self._waiting.items():
            if queue and not self._may_get_one(base):
                self._is_settled = False
                while queue:
                    yield heapq.heappop(queue)[2], None

    def _base(self, row: int, vertiport: str) -> _Base:
        return int(self._fleet.uavs["episode"][row]), vertiport, self._fleet.flight_in(row).vehicle

    def _take_back(self, row: int, lent: Aircraft) -> None:
        """An aircraft joins the fleet where it stands. Anywhere else, it is out of service."""
        fleet, self._is_settled = self._fleet, False
        first = row if (before := int(fleet.uavs["follows_row"][row])) == NOBODY else before
        flown = row if fleet.uavs["departed_step"][row] != NEVER else first
        uav, ends = fleet.uavs[flown], (fleet.flight_in(flown).start, fleet.flight_in(flown).goal)
        if uav["departed_step"] == NEVER:
            heapq.heappush(self._standing[self._base(row, ends[0].vertiport)], lent)
            return
        is_down = uav["phase"] in (Phase.ARRIVED, Phase.CANCELLED, Phase.DIVERTED)
        for end in ends:
            if is_down and end.vertiport in self._sizes and end.point_m == tuple(uav["goal_m"]):
                standing = self._standing[self._base(row, end.vertiport)]
                heapq.heappush(standing, aircraft_after(fleet, flown))
                return

    def _may_get_one(self, base: _Base) -> bool:
        """Tell whether an aircraft of a type is under way, or stands where a flight may need it."""
        episode, _, vehicle = base
        fleet, uavs = self._fleet, self._fleet.uavs
        if any(self._base(row, "") == (episode, "", vehicle) for row in self._lent):
            return True
        stocked = {at for (e, at, v), own in self._standing.items() if own and (e, v) == base[::2]}
        rows = (PENDING[uavs["phase"]] & (uavs["episode"] == episode)).nonzero()[0]
        flights = map(fleet.flight_in, rows.tolist() if stocked else ())
        served = filter(self.serves, flights)
        return any(own.start.vertiport in stocked and own.vehicle == vehicle for own in served)
