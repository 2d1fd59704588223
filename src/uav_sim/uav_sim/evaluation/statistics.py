"""Means with 95% intervals, and differences on the same episodes."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from uav_core.arrays import Floats, Records


class Metric(NamedTuple):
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
}


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def mean_of(values: Floats) -> Estimate:
    """Student's interval, over the episodes to which the figure applies."""
    values = values[~np.isnan(values)]
    mean = float(values.mean()) if len(values) else np.nan
    if len(values) < 2:
        return Estimate(mean, np.nan, np.nan)
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return Estimate(mean, mean - half, mean + half)


def share_of(values: Floats) -> Estimate:
    """Wilson's interval. An episode counts as one trial, since its UAVs' fates are linked."""
    share, count, z = float(values.mean()), len(values), stats.norm.ppf(0.975)
    middle = (share + z * z / (2 * count)) / (1 + z * z / count)
    half = z * np.sqrt(share * (1 - share) / count + (z / (2 * count)) ** 2) / (1 + z * z / count)
    return Estimate(share, min(max(middle - half, 0.0), share), max(min(middle + half, 1.0), share))


def share_difference(differences: Floats) -> Estimate:
    """Agresti and Min's interval: half an episode is added to each way that a pair can go."""
    count = len(differences) + 2
    middle = differences.sum() / count
    half = stats.norm.ppf(0.975) * np.sqrt(
        (((differences**2).sum() + 1) / count - middle**2) / count
    )
    value = float(differences.mean())
    return Estimate(
        value, max(min(middle - half, value), -1.0), min(max(middle + half, value), 1.0)
    )


def estimates(scores: Records) -> dict[str, Estimate]:
    return {
        name: (share_of if metric.kind == "share" else mean_of)(scores[name])
        for name, metric in METRICS.items()
    }


def differences(scores: Records, baseline: Records) -> dict[str, Estimate]:
    """Compare two variants episode by episode."""
    return {
        name: (share_difference if m.kind == "share" else mean_of)(scores[name] - baseline[name])
        for name, m in METRICS.items()
    }


def shown(name: str, value: float, sign: str = "") -> str:
    """Write a metric's value for people. Rounding never hides a failure as 0% or 100%."""
    if np.isnan(value):
        return "–"
    if METRICS[name].kind == "amount":
        return f"{value:{sign}.{1 if abs(value) >= 10 else 2}f}"
    digits = 2 if 0 < min(abs(value), abs(1 - value)) < 0.02 else 1
    while digits < 4 and abs(value) not in (0, 1) and round(abs(value) * 100, digits) in (0, 100):
        digits += 1
    return f"{value * 100:{sign}.{digits}f}%"
