"""A service's flights: those that are listed, seeded orders, return legs, and a pad for each."""

import math
from dataclasses import dataclass

import numpy as np

from uav_core.mission.flights import Flight, Place
from uav_core.mission.model import Mission
from uav_core.vehicle.wind import fastest_mps

RETURN_SUFFIX = "-return"

_SPARE_DEVIATIONS = 8.0  # so many more orders are drawn than are expected
_TAKE_OFF_S, _LANDING_S = 5.0, 20.0  # roughly how long each keeps a pad busy


@dataclass(frozen=True)
class Demand:
    """Orders that come at random, as a Poisson process, each for a flight from a hub to a drop."""

    name: str
    per_hour: float
    begin_s: float
    duration_s: float
    trips: tuple[tuple[Place, Place], ...]
    trip_weights: tuple[float, ...]
    kinds: tuple[Flight, ...]  # an order for each vehicle type, but for its id, ends and time
    kind_weights: tuple[float, ...]

    def orders(self, seed: list[int], scale: float) -> list[Flight]:
        """Draw the orders at `scale` times the rate. A higher one has the same orders sooner."""
        expected = scale * self.per_hour * self.duration_s / 3600
        count = math.ceil(expected + _SPARE_DEVIATIONS * (math.sqrt(expected) + 1))
        for_gaps, for_trips, for_kinds = np.random.default_rng(seed).spawn(3)
        times_s = np.cumsum(for_gaps.exponential(self.duration_s / expected, count))
        trips, kinds = (
            rng.choice(len(weights), count, p=np.divide(weights, sum(weights)))
            for rng, weights in ((for_trips, self.trip_weights), (for_kinds, self.kind_weights))
        )
        return [
            self.kinds[kinds[index]].model_copy(
                update={
                    "id": f"{self.name}-{index + 1}",
                    "start": self.trips[trips[index]][0],
                    "goal": self.trips[trips[index]][1],
                    "depart_s": round(self.begin_s + time_s, 1),
                }
            )
            for index, time_s in enumerate(times_s[times_s < self.duration_s].tolist())
        ]


@dataclass(frozen=True)
class Service:
    """All that a scenario says about its flights, from which each seed draws an episode's."""

    listed: tuple[Flight, ...]
    demands: tuple[Demand, ...]
    pads: dict[str, tuple[Place, ...]]  # of the vertiports that have several

    @property
    def per_hour(self) -> float:
        """The rate of all its demands together."""
        return sum(demand.per_hour for demand in self.demands)

    @property
    def kinds(self) -> list[Flight]:
        """The listed flights, and an order for each hub and vehicle type of each demand."""
        return [*self.listed] + [
            kind.model_copy(update={"start": start})
            for demand in self.demands
            for start in dict.fromkeys(start for start, _ in demand.trips)
            for kind in demand.kinds
        ]

    def flights(self, mission: Mission, seed: int, scale: float = 1.0) -> tuple[Flight, ...]:
        """Return the listed flights, orders at `scale` times their rate, and the return legs."""
        flights = list(self.listed)
        for index, demand in enumerate(self.demands):
            flights += demand.orders([seed, index], scale)
        outbound = [row for row, own in enumerate(flights) if own.return_after_s is not None]
        returns = dict(zip(outbound, range(len(flights), 2 * len(flights)), strict=False))
        flights += [_return_leg(mission, flights[row]) for row in outbound]
        return tuple(self._on_pads(flights, returns) if self.pads else flights)

    def _on_pads(self, flights: list[Flight], returns: dict[int, int]) -> list[Flight]:
        """Give each take-off and landing the pad that has been free for longest by then."""
        movements, outbound = [], {back: out for out, back in returns.items()}
        for row, flight in enumerate(flights):
            leaves_s = flight.depart_s
            if row in outbound:
                leaves_s += (flights[outbound[row]].return_after_s or 0.0) + _LANDING_S
            else:
                movements.append((leaves_s, row, "start", _TAKE_OFF_S))
            way_s = math.dist(flight.start.point_m, flight.goal.point_m) / flight.max_speed_mps
            busy_s = _LANDING_S + (flight.return_after_s or 0.0)
            movements.append((leaves_s + way_s, row, "goal", busy_s))
        free_from_s = {name: [-math.inf] * len(pads) for name, pads in self.pads.items()}
        for time_s, row, end, busy_s in sorted(movements):
            if free_s := free_from_s.get(name := getattr(flights[row], end).vertiport):
                pad = free_s.index(min(free_s))
                free_s[pad] = max(free_s[pad], time_s) + busy_s
                flights[row] = flights[row].model_copy(update={end: self.pads[name][pad]})
        for out, back in returns.items():
            flights[back] = flights[back].model_copy(update={"start": flights[out].goal})
        return flights


def _return_leg(mission: Mission, outbound: Flight) -> Flight:
    """Return the empty way back. It is listed from before its aircraft can be there."""
    speed_mps = fastest_mps(outbound.max_speed_mps, mission.packed_settings)
    way_m = math.dist(outbound.start.point_m, outbound.goal.point_m)
    way_m = max(way_m - mission.settings.world.arrival_m, 0.0)
    return outbound.model_copy(
        update={
            "id": outbound.id + RETURN_SUFFIX,
            "start": outbound.goal,
            "goal": outbound.start,
            "via_m": outbound.via_m[::-1],
            "depart_s": outbound.depart_s + math.floor(way_m / speed_mps),
            "arrive_by_s": None,
            "payload_kg": 0.0,
            "return_after_s": None,
            "returns_from": outbound.id,
        }
    )
