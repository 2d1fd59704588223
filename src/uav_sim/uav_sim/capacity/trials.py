"""One trial of a service: its demand at one rate and one seed, flown and reduced to delays."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from uav_core.arrays import Floats, Records
from uav_core.fleet.model import Fleet
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code
from uav_core.mission.service import Service
from uav_core.plugins.loader import load_controller
from uav_core.vehicle.phases import CRASHED, ENDED, Phase
from uav_core.vehicle.records import NEVER, Grounding, Hold
from uav_planner.planner import Planner
from uav_planner.requests import first_routes
from uav_sim.analysis.flight_times import flight_steps
from uav_sim.analysis.totals import DELAYS, Totals, cancelled_on_request
from uav_sim.engine.direct import DirectEngine
from uav_sim.engine.slots import Routes, with_slots
from uav_sim.engine.solo import SoloFlights
from uav_sim.world.dispatch import return_rows
from uav_sim.world.world import World

Cause = tuple[str, str]  # what flights waited for, and at which vertiport

IN_THE_AIR = "air"  # the cause of delay that no hold explains
_HOPELESS = 4.0  # a trial stops once its mean delay is sure to be this many times the limit
_CHECK_STEPS = 600


class Trial(NamedTuple):
    """What one run came to. Flights that wind or battery forbid count only in `grounded`."""

    flights: int = 0
    grounded: int = 0
    failed: int = 0  # they ended without arriving
    crashed: int = 0
    delay_s: float = 0.0  # this and the next are means
    ground_delay_s: float = 0.0
    urgent_wait_s: float = np.nan  # the longest on the ground, of the highest priority
    energy_wh: float = 0.0
    is_cut: bool = False  # it was stopped as hopeless, so its delays are too low
    causes_s: Mapping[Cause, float] = {}


@dataclass
class Study:
    """A mission with its service, and the mean delay that it must keep."""

    mission: Mission
    service: Service
    limit_s: float
    controller: bytes | None = None  # on a cluster, the user's own, pickled

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self.mission)

    @cached_property
    def _alone(self) -> SoloFlights:
        return SoloFlights(self.mission)

    def fly(self, job: tuple[float, int]) -> Trial:
        """Fly the demand at a rate an hour, with a seed."""
        (per_hour, seed), base = job, self.mission
        if not (flights := self.service.flights(base, seed, per_hour / self.service.per_hour)):
            return Trial()
        episode = base.spec.episodes[0].model_copy(update={"seed": seed, "flights": flights})
        routes = first_routes(self._planner, [episode])
        mission, slotted = with_slots(base.but(episodes=(episode,)), self._planner, routes)
        sent = self.controller
        controller = pickle.loads(sent) if sent else load_controller(base.spec.controller)
        engine = DirectEngine(mission, self._planner, controller)
        return self._reduced(engine.fly(mission.spec.episodes, slotted, self._watch), routes)

    def _watch(self, world: World) -> None:
        if not world.step % _CHECK_STEPS:
            world.is_finished |= _ground_delays_s(world.fleet).mean() > _HOPELESS * self.limit_s

    def _reduced(self, totals: Totals, routes: Routes) -> Trial:
        fleet, uavs = totals.fleet, totals.fleet.uavs
        flights, step_s = fleet.episodes[0].flights, fleet.mission.settings.world.step_s
        is_forbidden = np.isin(uavs["grounding"], (Grounding.WIND, Grounding.ENERGY))
        is_forbidden |= (uavs["grounding"] == Grounding.OUTBOUND) & is_forbidden[
            uavs["follows_row"]
        ]
        counted = ~is_forbidden & ~cancelled_on_request(fleet)
        has_arrived, steps = uavs["phase"] == Phase.ARRIVED, flight_steps(fleet)
        ground_s = _ground_delays_s(fleet)
        delays_s = ground_s.copy()
        for row in np.flatnonzero(has_arrived).tolist():
            if (route := routes[fleet.episodes[0].number, row, 0]).code == Code.OK:
                alone_steps = len(self._alone.positions_m(flights[row], route)) - 1
                delays_s[row] += (steps.ended[row] - steps.departed[row] - alone_steps) * step_s
        is_urgent = uavs["is_urgent"] & (uavs["priority"] == uavs["priority"].max()) & counted
        count = max(int(counted.sum()), 1)
        return Trial(
            flights=int(counted.sum()),
            grounded=int(is_forbidden.sum()),
            failed=int((counted & ENDED[uavs["phase"]] & ~has_arrived).sum()),
            crashed=int(CRASHED[uavs["phase"]].sum()),
            delay_s=max(float(delays_s[counted].sum()) / count, 0.0),
            ground_delay_s=float(ground_s[counted].sum()) / count,
            urgent_wait_s=float(ground_s[is_urgent].max()) if is_urgent.any() else np.nan,
            energy_wh=float(uavs["used_wh"].sum()) / count,
            is_cut=not ENDED[uavs["phase"]].all(),
            causes_s=_causes_s(fleet, totals.per_flight["held_steps"] * step_s, delays_s),
        )


def _ground_delays_s(fleet: Fleet) -> Floats:
    """Return how long each flight has waited on the ground so far, (flights,)."""
    uavs, steps = fleet.uavs, flight_steps(fleet)
    until = np.where(steps.ended == NEVER, fleet.tick[1], steps.ended)
    waited = np.maximum(np.where(steps.departed == NEVER, until, steps.departed) - steps.due, 0)
    for outbound, row in return_rows(fleet).items():  # it is not due before its stop
        waited[row] *= uavs["phase"][outbound] == Phase.ARRIVED
    return waited * fleet.mission.settings.world.step_s


def _causes_s(fleet: Fleet, held_s: Records, delays_s: Floats) -> dict[Cause, float]:
    """Sum the delay by its cause and place. A wait for a slot counts as one for the busier pad."""
    flights, causes_s = fleet.episodes[0].flights, defaultdict[Cause, float](float)
    uses = Counter(end.point_m for flight in flights for end in (flight.start, flight.goal))
    for flight, own_s, delay_s in zip(flights, held_s, delays_s.tolist(), strict=True):
        busier = max(flight.start, flight.goal, key=lambda end: uses[end.point_m])
        pads = {Hold.LANDING: flight.goal, Hold.PLANNED: busier}
        pads |= dict.fromkeys((Hold.VERTIPORT, Hold.TRAFFIC), flight.start)
        for hold in DELAYS:
            at = flight.start.vertiport * (hold in (Hold.FLEET, Hold.CHARGING))
            cause = ("pads", pads[hold].vertiport) if hold in pads else (hold.name.lower(), at)
            causes_s[cause] += float(own_s[hold])
        causes_s[IN_THE_AIR, ""] += max(delay_s - float(own_s[DELAYS].sum()), 0.0)
    return {cause: seconds for cause, seconds in causes_s.items() if seconds}
