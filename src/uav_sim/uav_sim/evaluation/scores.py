"""One row of figures for each episode flown."""

import numpy as np

from uav_core.arrays import Floats, Ints, Records
from uav_core.endings import CRASHES, VIOLATIONS
from uav_core.state import NEVER, Phase
from uav_sim.cancellations import cancelled_on_request
from uav_sim.tally import Tally

SCORE = np.dtype(
    [
        ("episode", "i8"),
        ("all_success", "f8"),
        ("uav_success", "f8"),
        ("collision", "f8"),
        ("uav_collision", "f8"),
        ("building_collision", "f8"),
        ("intruder_collision", "f8"),
        ("min_intruder_m", "f8"),
        ("airspace_violation", "f8"),
        ("uav_crashed", "f8"),
        ("hard_safe", "f8"),
        ("min_separation_m", "f8"),
        ("final_error_m", "f8"),
        ("deviation_m", "f8"),
        ("flight_time_s", "f8"),
        ("added_time", "f8"),
        ("speed_mps", "f8"),
        ("control_effort", "f8"),
        ("shield_share", "f8"),
        ("elongation", "f8"),
        ("flight_steps", "f8"),
        ("departure_delay_s", "f8"),
        ("long_delay_s", "f8"),
        ("most_airborne", "f8"),
        ("disturbed_time", "f8"),
        ("reward", "f8"),
        ("threat_steps", "f8"),
        ("inference_ms", "f8"),
    ]
)


def score_episodes(tally: Tally, alone_steps: Ints, inference_s: float = np.nan) -> Records:
    """Return each episode's figures. One that does not apply to the episode is NaN."""
    fleet, totals, uavs = tally.fleet, tally.totals, tally.fleet.uavs
    settings, phase = fleet.mission.settings, uavs["phase"]

    def summed(values: Records) -> Floats:
        return np.add.reduceat(values.astype(float), fleet.episode_starts[:-1])

    def ratio(above: Records, below: Records) -> Floats:
        divisor = summed(below)
        return summed(above) / np.where(divisor > 0, divisor, np.nan)

    everyone, arrived = np.ones(len(uavs)), phase == Phase.ARRIVED
    wanted = ~cancelled_on_request(fleet)  # the others neither succeed nor fail
    strayed = np.isin(phase, VIOLATIONS)
    was_hit = phase == Phase.INTRUDER_COLLISION
    crashed = np.isin(phase, CRASHES)
    # From the scheduled departure, so that waiting on the ground counts.
    steps = np.where(arrived, uavs["ended_step"] - uavs["depart_step"], 0)
    least_m = tally.least_separations_m

    scores = np.zeros(len(fleet.episodes), SCORE)
    scores["episode"] = [episode.number for episode in fleet.episodes]
    scores["uav_success"] = ratio(arrived, wanted)
    scores["all_success"] = summed(wanted & ~arrived) == 0
    scores["uav_collision"] = summed(totals["collisions"]) > 0
    scores["building_collision"] = summed(phase == Phase.BUILDING_COLLISION) > 0
    scores["collision"] = (
        scores["uav_collision"] + scores["building_collision"] + summed(was_hit) > 0
    )
    scores["intruder_collision"] = summed(was_hit) > 0 if len(fleet.intruders) else np.nan
    scores["min_intruder_m"] = np.nan_to_num(tally.least_to_intruders_m, posinf=np.nan)
    scores["airspace_violation"] = summed(strayed) > 0
    scores["uav_crashed"] = ratio(crashed, everyone)
    scores["hard_safe"] = least_m >= settings.separation.hard_m
    scores["min_separation_m"] = np.where(np.isfinite(least_m), least_m, np.nan)
    errors_m = np.linalg.norm(uavs["position_m"] - uavs["goal_m"], axis=1)
    scores["final_error_m"] = ratio(errors_m * wanted, wanted)
    scores["deviation_m"] = ratio(totals["deviation_sum_m"], totals["steps"])
    scores["flight_time_s"] = ratio(steps, arrived) * settings.world.step_s
    scores["added_time"] = ratio(steps, alone_steps * arrived) - 1.0
    scores["speed_mps"] = ratio(totals["distance_m"], totals["steps"]) / settings.world.step_s
    scores["control_effort"] = ratio(totals["effort_sum"], totals["steps"])
    scores["shield_share"] = ratio(totals["shielded_steps"], totals["steps"])
    # The way left at arrival counts, or the arrival radius would pass for a short cut.
    straight_m = np.linalg.norm(uavs["goal_m"] - uavs["start_m"], axis=1)
    counted = arrived & (straight_m > 0)
    stretch = (totals["distance_m"] + errors_m) / np.where(counted, straight_m, np.inf)
    scores["elongation"] = ratio(stretch, counted) - 1.0
    scores["flight_steps"] = ratio(totals["steps"] * arrived, arrived)
    departed = uavs["departed_step"] != NEVER
    late_steps = (uavs["departed_step"] - uavs["depart_step"]) * departed
    scores["departure_delay_s"] = ratio(late_steps, departed) * settings.world.step_s
    for score, first, end in zip(
        scores, fleet.episode_starts, fleet.episode_starts[1:], strict=False
    ):
        own = first + np.flatnonzero(departed[first:end])
        longest_steps = np.sort(late_steps[own])[(99 * len(own) - 1) // 100] if len(own) else np.nan
        score["long_delay_s"] = longest_steps * settings.world.step_s
        score["most_airborne"] = _most_at_once(uavs["departed_step"][own], uavs["ended_step"][own])
    scores["disturbed_time"] = np.nan
    is_flat = settings.airspace.is_flat
    scores["reward"] = summed(totals["reward"]) if is_flat else np.nan
    scores["threat_steps"] = ratio(totals["threatened_steps"], everyone) if is_flat else np.nan
    scores["inference_ms"] = 1000 * inference_s
    return scores


def _most_at_once(departed: Ints, ended: Ints) -> int:
    departed = np.sort(departed)
    landed = np.searchsorted(np.sort(ended), departed, side="right")
    return int((np.arange(1, len(departed) + 1) - landed).max(initial=0))


def time_against(tally: Tally, calm: Tally) -> Floats:
    """Return each episode's added time, over the flights that arrive in both tallies."""
    both = tally.fleet.uavs, calm.fleet.uavs
    counted = np.logical_and(*(uavs["phase"] == Phase.ARRIVED for uavs in both))
    steps, calm_steps = (
        np.add.reduceat(
            (uavs["ended_step"] - uavs["depart_step"]) * counted, calm.fleet.episode_starts[:-1]
        )
        for uavs in both
    )
    return steps / np.where(calm_steps > 0, calm_steps, np.nan) - 1.0
