"""An operator's figures: delay and its causes, punctuality, the load on each pad, and warnings.

All are worked out from the `flights` of result.json.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from uav_core.mission.flights import Episode, Place
from uav_core.vehicle.records import ConflictKind
from uav_sim.analysis.totals import DELAYS
from uav_sim.report.wording import CONFLICT_WORDS, duration_words, hold_words

PUNCTUAL_S = 60.0  # a flight that leaves within this of its time is punctual
LONG_WAIT_S = 300.0

Row = Mapping[str, Any]

_CAUSES = [cause.name.lower() for cause in DELAYS]


class Delay(NamedTuple):
    """How long a flight waited in all, on the ground and in the air, and mostly for what."""

    total_s: float
    cause: str  # empty if it did not wait


class PadLoad(NamedTuple):
    """The use of one vertiport."""

    name: str
    take_offs: int
    landings: int
    waiting_s: float  # of all flights that queued to take off or land there

    @property
    def movements(self) -> int:
        """Its take-offs and landings together."""
        return self.take_offs + self.landings


class EnergyUse(NamedTuple):
    """The energy of the flights that have a vehicle type."""

    total_wh: float
    mean_wh: float
    emptiest: Row | None  # the flight that ended with the least of its battery


def _waits_s(flight: Row) -> dict[str, float]:
    return {cause: flight[f"delay_{cause}_s"] for cause in _CAUSES}


def delay_of(flight: Row) -> Delay:
    """Return a flight's delay."""
    waits_s = _waits_s(flight)
    cause = max(waits_s, key=waits_s.__getitem__)
    return Delay(round(sum(waits_s.values()), 6), hold_words(cause) if waits_s[cause] else "")


def warnings_of(flights: Sequence[Row], event_counts: Counter[str]) -> list[str]:
    """Return sentences on what went wrong in a run, even if all of its flights arrived."""
    lines = []
    if losses := event_counts[CONFLICT_WORDS[ConflictKind.HARD]]:
        lines.append(
            f"The hard separation was lost {'once' if losses == 1 else f'{losses} times'}."
        )
    if waits_s := [total_s for total_s, _ in map(delay_of, flights) if total_s > LONG_WAIT_S]:
        lines.append(
            f"{len(waits_s):,} of {len(flights):,} flights waited for more than "
            f"{duration_words(LONG_WAIT_S)}, and the longest for {duration_words(max(waits_s))}."
        )
    if late := sum(flight["late"] for flight in flights):
        lines.append(f"{late:,} of {len(flights):,} flights missed their deadlines.")
    return lines


class Operations:
    """The summary of a run's flights."""

    def __init__(self, flights: Sequence[Row]) -> None:
        self._flights, self.delays = flights, list(map(delay_of, flights))
        self.worst_row = max(range(len(flights)), key=lambda row: self.delays[row].total_s)
        self.mean_delay_s = sum(delay.total_s for delay in self.delays) / len(flights)
        wanted = [flight for flight in flights if not flight["cancelled_on_request"]]
        bound = [flight for flight in wanted if flight["arrive_by_s"] is not None]
        left_s = [flight["delay_s"] for flight in wanted if flight["delay_s"] is not None]
        # Each is a count, and the count that it is out of.
        self.punctual = sum(delay_s <= PUNCTUAL_S for delay_s in left_s), len(wanted)
        self.in_time = sum(f["outcome"] == "arrived" and not f["late"] for f in bound), len(bound)

    def causes(self) -> list[tuple[str, float, int]]:
        """Return each cause of delay with its seconds and its flights, the largest first."""
        waits_s = list(map(_waits_s, self._flights))
        found = [
            (hold_words(n), sum(own[n] for own in waits_s), sum(own[n] > 0 for own in waits_s))
            for n in _CAUSES
        ]
        return sorted((cause for cause in found if cause[1]), key=lambda cause: -cause[1])

    def energy(self) -> EnergyUse | None:
        """Return the energy used, or None if no flight with a vehicle type has flown."""
        if not (flown := [flight for flight in self._flights if flight["energy_wh"]]):
            return None
        total_wh = sum(flight["energy_wh"] for flight in flown)
        charged = (flight for flight in flown if flight["battery_left"] is not None)
        emptiest = min(charged, key=lambda flight: flight["battery_left"], default=None)
        return EnergyUse(total_wh, total_wh / len(flown), emptiest)

    def pads(self) -> list[PadLoad]:
        """Return the load on each vertiport, the busiest first."""
        take_offs, landings, waiting_s = Counter[str](), Counter[str](), Counter[str]()
        for flight in self._flights:
            take_offs[flight["from"]] += flight["departed_s"] is not None
            landings[flight["to"]] += flight["outcome"] == "arrived"
            waiting_s[flight["from"]] += flight["delay_vertiport_s"]
            waiting_s[flight["to"]] += flight["delay_landing_s"]
        loads = [PadLoad(n, take_offs[n], landings[n], waiting_s[n]) for n in waiting_s if n]
        return sorted(loads, key=lambda load: -load.movements)

    def table(self, episode: Episode) -> list[dict[str, Any]]:
        """Return the rows of the page's table of flights."""
        return [
            {key: value for key, value in flight.items() if not key.startswith("delay_")}
            | {"from": _end(own.start), "to": _end(own.goal), "row": row}
            | {"waited_s": delay.total_s, "cause": delay.cause}
            for row, (flight, own, delay) in enumerate(
                zip(self._flights, episode.flights, self.delays, strict=True)
            )
        ]


def _end(place: Place) -> str:
    return place.vertiport or ", ".join(f"{round(v, 1) + 0.0:g}" for v in place.point_m)
