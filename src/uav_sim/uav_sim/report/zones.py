"""When each no-fly zone of a run is closed, and words for its heights and hours."""

from typing import NamedTuple

from uav_core.fleet.model import Fleet
from uav_core.mission.flights import FOREVER_S, Interval, Zone
from uav_core.scenario.zones.model import SKY
from uav_sim.report.wording import moment_words

_MOST_INTERVALS_NAMED = 3


class Closure(NamedTuple):
    """A zone, the times when it is closed, and how a page describes it."""

    zone: Zone
    closed_s: tuple[Interval, ...]
    heights: str
    hours: str  # empty if it is always closed


def closures(fleet: Fleet) -> list[Closure]:
    """Return the closure of each of `fleet.all_zones`."""
    spec = fleet.initial_mission.spec
    spans_s = [[0.0, FOREVER_S] for _ in (*spec.zones, *spec.timed_zones)]
    zones = fleet.all_zones
    for change in fleet.episodes[0].changes:
        time_s = round(change.step * spec.settings.world.step_s, 6)
        if change.kind in ("close", "open") and not change.timed:
            for zone, span_s in zip(zones, spans_s, strict=False):
                if zone.name == change.name:
                    span_s[1] = min(span_s[1], time_s)
        spans_s += [[time_s, FOREVER_S] for _ in change.zones]
    found = []
    for zone, (from_s, until_s) in zip(zones, spans_s, strict=True):
        closed_s = zone.closed_s or ((from_s, until_s),)
        found.append(Closure(zone, closed_s, _heights(zone), _hours(closed_s, spec.clock_start)))
    return found


def _heights(zone: Zone) -> str:
    floor, ceiling = (
        f"{height_m:,.5g} m" + (" above sea level" if is_amsl else "")
        for height_m, is_amsl in (
            (round(zone.floor_m, 1), zone.floor_is_amsl),
            (round(zone.ceiling_m, 1), zone.ceiling_is_amsl),
        )
    )
    has_floor = zone.floor_m > 0
    if zone.ceiling_m >= SKY.height_m:
        return f"from {floor} up" if has_floor else "at all heights"
    return f"from {floor} to {ceiling}" if has_floor else f"up to {ceiling}"


def _hours(closed_s: tuple[Interval, ...], clock_start: str) -> str:
    closed_s = tuple(interval for interval in closed_s if interval[1] > 0)
    parts = [
        " ".join(
            [f"from {moment_words(clock_start, from_s)}"] * (from_s > 0)
            + ([f"until {moment_words(clock_start, until_s)}"] if until_s < FOREVER_S else [])
        )
        for from_s, until_s in closed_s[:_MOST_INTERVALS_NAMED]
    ]
    return ", ".join(parts) + (", and later" if len(closed_s) > len(parts) else "")
