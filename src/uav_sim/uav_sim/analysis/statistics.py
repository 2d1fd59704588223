"""The metrics, their means with 95% confidence intervals, and paired differences."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from uav_core.arrays import Floats, Records

_UPPER = 0.975
_SIGNED = ("added_time", "elongation", "disturbed_time", "reward")  # no other can be below 0


class Metric(NamedTuple):
    """How a metric is shown in tables, and which kind of interval it gets."""

    heading: str
    kind: str  # "share" of episodes or UAVs, another "ratio", or an "amount"
    meaning: str


METRICS = {
    "all_success": Metric("All arrive", "share", "episodes in which every UAV arrives"),
    "uav_success": Metric("UAVs arrive", "share", "UAVs that arrive"),
    "collision": Metric("Any collision", "share", "episodes with a collision of any kind"),
    "uav_collision": Metric("UAV collision", "share", "episodes in which two UAVs collide"),
    "building_collision": Metric("Building collision", "share", "episodes with a building hit"),
    "intruder_collision": Metric("Intruder collision", "share", "episodes with an intruder hit"),
    "min_intruder_m": Metric("Nearest intruder (m)", "amount", "of each episode"),
    "airspace_violation": Metric("Left the airspace", "share", "episodes, no-fly zones included"),
    "uav_crashed": Metric("UAVs lost", "share", "UAVs that collide or leave the airspace"),
    "hard_safe": Metric("Separation kept", "share", "episodes that keep the hard separation"),
    "min_separation_m": Metric("Least separation (m)", "amount", "of each episode"),
    "final_error_m": Metric("Final error (m)", "amount", "from a flight's end to its goal"),
    "deviation_m": Metric("Deviation (m)", "amount", "from the route in force, over all steps"),
    "flight_time_s": Metric("Flight time (s)", "amount", "of those that arrive, waits included"),
    "added_time": Metric("Added time", "ratio", "that time against the same flights flown alone"),
    "speed_mps": Metric("Speed (m/s)", "amount", "distance flown over time in the air"),
    "control_effort": Metric("Control effort", "amount", "the squared action, over all steps"),
    "shield_share": Metric("Shield acts", "ratio", "steps in which the shield changes the action"),
    "elongation": Metric("Elongation", "ratio", "the way flown beyond the straight line"),
    "flight_steps": Metric("Flight steps", "amount", "of a UAV that arrives"),
    "departure_delay_s": Metric("Departure delay (s)", "amount", "past the scheduled time"),
    "long_delay_s": Metric("Long delay (s)", "amount", "99% of an episode's departures are sooner"),
    "most_airborne": Metric("Most airborne", "amount", "UAVs at one time"),
    "disturbed_time": Metric(
        "Time against calm", "ratio", "added by the disturbance, flight by flight"
    ),
    "reward": Metric("Reward", "amount", "of the potential field, summed over an episode's UAVs"),
    "threat_steps": Metric("Threat steps", "amount", "of a UAV, with a hazard in soft separation"),
    "inference_ms": Metric("Inference (ms)", "amount", "the controller's time for a fleet's step"),
    "in_time": Metric("In time", "share", "UAVs that arrive by their deadlines, of those with one"),
}


class Estimate(NamedTuple):
    """A mean with the ends of its 95% confidence interval."""

    value: float
    low: float
    high: float


class Sums(NamedTuple):
    """The count, sum and scatter of a metric's values, which merge across blocks of episodes."""

    size: int = 0
    total: float = 0.0
    scatter: float = 0.0  # the squared distances from the mean

    @classmethod
    def of(cls, values: Floats) -> "Sums":
        """Return the sums of these values, leaving out NaN."""
        values = values[~np.isnan(values)]
        if not len(values):
            return cls()
        return cls(len(values), float(values.sum()), float(values.var()) * len(values))

    @property
    def mean(self) -> float:
        """The mean, or NaN if there are no values."""
        return self.total / self.size if self.size else math.nan

    def merged(self, other: "Sums") -> "Sums":
        """Return the sums of both sets of values together."""
        if not (self.size and other.size):
            return self if self.size else other
        size = self.size + other.size
        between = (self.mean - other.mean) ** 2 * self.size * other.size / size
        return Sums(size, self.total + other.total, self.scatter + other.scatter + between)


def mean_of(sums: Sums) -> Estimate:
    """Return the mean, with Student's t interval."""
    if sums.size < 2:
        return Estimate(sums.mean, np.nan, np.nan)
    freedom = sums.size - 1
    half = special.stdtrit(freedom, _UPPER) * math.sqrt(sums.scatter / freedom / sums.size)
    return Estimate(sums.mean, sums.mean - half, sums.mean + half)


def share_of(sums: Sums) -> Estimate:
    """Return a proportion, with Wilson's interval.

    An episode counts as one trial, since its UAVs' fates are linked.
    """
    share, count, z = sums.mean, max(sums.size, 1), special.ndtri(_UPPER)
    middle = (share + z * z / (2 * count)) / (1 + z * z / count)
    half = z * np.sqrt(share * (1 - share) / count + (z / (2 * count)) ** 2) / (1 + z * z / count)
    return Estimate(share, min(max(middle - half, 0.0), share), max(min(middle + half, 1.0), share))


def share_difference(sums: Sums) -> Estimate:
    """Return a paired difference of proportions, with Agresti and Min's interval.

    That adds half an episode to each way that a pair can go.
    """
    value, count = sums.mean, sums.size + 2
    middle, squares = sums.total / count, sums.scatter + sums.total * value
    half = special.ndtri(_UPPER) * np.sqrt(((squares + 1) / count - middle**2) / count)
    return Estimate(
        value, max(min(middle - half, value), -1.0), min(max(middle + half, value), 1.0)
    )


def _estimated(blocks: Iterable[Any], of_share: Callable[[Sums], Estimate]) -> dict[str, Estimate]:
    sums = dict.fromkeys(METRICS, Sums())
    for block in blocks:
        sums = {name: own.merged(Sums.of(block[name])) for name, own in sums.items()}
    return {n: (of_share if m.kind == "share" else mean_of)(sums[n]) for n, m in METRICS.items()}


def estimates(blocks: Iterable[Records]) -> dict[str, Estimate]:
    """Return each metric's estimate, in one pass over blocks of SCORE records."""
    return _not_below_zero(_estimated(blocks, share_of))


def _not_below_zero(found: dict[str, Estimate]) -> dict[str, Estimate]:
    return {n: e if n in _SIGNED else e._replace(low=max(e.low, 0.0)) for n, e in found.items()}


def differences(blocks: Iterable[Records], baseline: Iterable[Records]) -> dict[str, Estimate]:
    """Return each metric's mean difference from a baseline that flew the same episodes."""
    pairs = zip(blocks, baseline, strict=True)
    return _estimated(({n: a[n] - b[n] for n in METRICS} for a, b in pairs), share_difference)


def welch_difference(one: Sums, other: Sums) -> Estimate:
    """Return the difference of two independent samples' means, with Welch's t interval."""
    value = one.mean - other.mean
    if min(one.size, other.size) < 2:
        return Estimate(value, np.nan, np.nan)
    variances = [own.scatter / (own.size - 1) / own.size for own in (one, other)]
    if not (total := sum(variances)):
        return Estimate(value, value, value)
    shares = zip(variances, (one, other), strict=True)
    freedom = 1 / sum((variance / total) ** 2 / (own.size - 1) for variance, own in shares)
    half = special.stdtrit(freedom, _UPPER) * math.sqrt(total)
    return Estimate(value, value - half, value + half)


def share_across(seeds: Estimate, episodes: Estimate, least: float = 0.0) -> Estimate:
    """Return a share's estimate across seeds, no narrower than across its episodes, and up to 1.

    Seeds that happen to agree, as when all score 100%, do not make a share certain.
    """
    low, high = np.fmin(seeds.low, episodes.low), np.fmax(seeds.high, episodes.high)
    return Estimate(seeds.value, max(float(low), least), min(float(high), 1.0))


def estimates_across(seeds: dict[str, Sums], episodes: dict[str, Estimate]) -> dict[str, Estimate]:
    """Return each metric's mean of the seeds' means, with Student's t interval across them."""
    found = _with_shares({name: mean_of(sums) for name, sums in seeds.items()}, episodes, 0.0)
    return _not_below_zero(found)


def differences_across(
    seeds: dict[str, Estimate], episodes: dict[str, Estimate]
) -> dict[str, Estimate]:
    """Return differences across seeds, with those of shares as `share_across` makes them."""
    return _with_shares(seeds, episodes, -1.0)


def _with_shares(
    seeds: dict[str, Estimate], episodes: dict[str, Estimate], least: float
) -> dict[str, Estimate]:
    shares = {n: share_across(seeds[n], episodes[n], least) for n in METRICS if _is_share(n)}
    steps = seeds["shield_share"]  # of steps, which are no trials, and yet never more than all
    capped = Estimate(steps.value, max(steps.low, least), min(steps.high, 1.0))
    return seeds | shares | {"shield_share": capped}


def _is_share(name: str) -> bool:
    return METRICS[name].kind == "share"


def shown(name: str, value: float, sign: str = "") -> str:
    """Format a metric's value for a table. Rounding never hides a failure as 0% or 100%."""
    if np.isnan(value):
        return "–"
    if METRICS[name].kind == "amount":
        return f"{value:{sign}.{1 if abs(value) >= 10 else 2}f}"
    digits = 2 if 0 < min(abs(value), abs(1 - value)) < 0.02 else 1
    while digits < 4 and abs(value) not in (0, 1) and round(abs(value) * 100, digits) in (0, 100):
        digits += 1
    return f"{value * 100:{sign}.{digits}f}%"
