"""The metrics of flown episodes, as one SCORE record for each."""

from itertools import pairwise

import numpy as np

from uav_core.arrays import Floats, Ints, Records
from uav_core.vehicle.phases import CRASHED, VIOLATED, Phase
from uav_core.vehicle.records import NEVER
from uav_sim.analysis.flight_times import flight_steps
from uav_sim.analysis.statistics import METRICS
from uav_sim.analysis.totals import Totals, cancelled_on_request

# Evaluations store these records as bytes, so a new metric needs a new format of their scores.
SCORE = np.dtype([("episode", "i8"), *((name, "f8") for name in METRICS)])


def score_episodes(totals: Totals, alone_steps: Ints, inference_s: float = np.nan) -> Records:
    """Return a SCORE record for each episode. A metric that does not apply is NaN.

    `alone_steps`, (flights,), is how long each flight takes with no other traffic.
    `inference_s` is the controller's mean time for one step of the fleet.
    """
    fleet, per_flight, uavs = totals.fleet, totals.per_flight, totals.fleet.uavs
    settings, phase = fleet.mission.settings, uavs["phase"]
    step_s, times = settings.world.step_s, flight_steps(fleet)
    flown_steps = per_flight["steps"] - times.hovered

    def summed(values: Records) -> Floats:
        return np.add.reduceat(values.astype(float), fleet.episode_starts[:-1])

    def ratio(above: Records, below: Records) -> Floats:
        divisor = summed(below)
        return summed(above) / np.where(divisor > 0, divisor, np.nan)

    everyone, arrived = np.ones(len(uavs)), phase == Phase.ARRIVED
    wanted = ~cancelled_on_request(fleet)  # the others neither succeed nor fail
    hits = summed(phase == Phase.INTRUDER_COLLISION)
    # From the scheduled departure, so that waiting on the ground counts.
    steps = np.where(arrived, times.ended - times.due, 0)
    least_m = totals.least_separations_m

    scores = np.zeros(len(fleet.episodes), SCORE)
    scores["episode"] = [episode.number for episode in fleet.episodes]
    scores["uav_success"] = ratio(arrived, wanted)
    scores["all_success"] = summed(wanted & ~arrived) == 0
    scores["uav_collision"] = summed(per_flight["collisions"]) > 0
    scores["building_collision"] = summed(phase == Phase.BUILDING_COLLISION) > 0
    scores["collision"] = scores["uav_collision"] + scores["building_collision"] + hits > 0
    scores["intruder_collision"] = hits > 0 if len(fleet.intruders) else np.nan
    scores["min_intruder_m"] = np.nan_to_num(totals.least_to_intruders_m, posinf=np.nan)
    scores["airspace_violation"] = summed(VIOLATED[phase]) > 0
    scores["uav_crashed"] = ratio(CRASHED[phase], everyone)
    scores["hard_safe"] = least_m >= settings.separation.hard_m
    scores["min_separation_m"] = np.where(np.isfinite(least_m), least_m, np.nan)
    errors_m = np.linalg.norm(uavs["position_m"] - uavs["goal_m"], axis=1)
    scores["final_error_m"] = ratio(errors_m * wanted, wanted)
    scores["deviation_m"] = ratio(per_flight["deviation_sum_m"], per_flight["steps"])
    scores["flight_time_s"] = ratio(steps, arrived) * step_s
    scores["added_time"] = ratio(steps, alone_steps * arrived) - 1.0
    scores["speed_mps"] = ratio(per_flight["distance_m"], flown_steps) / step_s
    scores["control_effort"] = ratio(per_flight["effort_sum"], per_flight["steps"])
    scores["shield_share"] = ratio(per_flight["shielded_steps"], per_flight["steps"])
    # The way left at arrival counts, or the arrival radius would pass for a short cut.
    straight_m = np.linalg.norm(uavs["goal_m"] - uavs["start_m"], axis=1)
    counted = arrived & (straight_m > 0)
    stretch = (per_flight["distance_m"] + errors_m) / np.where(counted, straight_m, np.inf)
    scores["elongation"] = ratio(stretch, counted) - 1.0
    scores["flight_steps"] = ratio(flown_steps * arrived, arrived)
    departed = uavs["departed_step"] != NEVER
    late_steps = (times.departed - times.due) * departed
    scores["departure_delay_s"] = ratio(late_steps, departed) * step_s
    for score, (first, end) in zip(scores, pairwise(fleet.episode_starts), strict=True):
        own = first + np.flatnonzero(departed[first:end])
        longest_steps = np.sort(late_steps[own])[(99 * len(own) - 1) // 100] if len(own) else np.nan
        score["long_delay_s"] = longest_steps * step_s
        score["most_airborne"] = _most_at_once(uavs["departed_step"][own], uavs["ended_step"][own])
    scores["disturbed_time"] = np.nan
    is_flat = settings.airspace.is_flat
    scores["reward"] = summed(per_flight["reward"]) if is_flat else np.nan
    scores["threat_steps"] = ratio(per_flight["threatened_steps"], everyone) if is_flat else np.nan
    deadlines_s = np.array([f.arrive_by_s for own in fleet.episodes for f in own.flights], float)
    is_bound = wanted & ~np.isnan(deadlines_s)
    scores["in_time"] = ratio(arrived & (times.ended * step_s <= deadlines_s), is_bound)
    scores["inference_ms"] = 1000 * inference_s
    return scores


def _most_at_once(departed: Ints, ended: Ints) -> int:
    departed = np.sort(departed)
    landed = np.searchsorted(np.sort(ended), departed, side="right")
    return int((np.arange(1, len(departed) + 1) - landed).max(initial=0))


def time_against(totals: Totals, calm: Totals) -> Floats:
    """Return each episode's added flight time as a share of that in calm air, (episodes,).

    Only flights that arrive in both runs count.
    """
    both = totals.fleet.uavs, calm.fleet.uavs
    counted = np.logical_and(*(uavs["phase"] == Phase.ARRIVED for uavs in both))
    steps, calm_steps = (
        np.add.reduceat((times.ended - times.due) * counted, calm.fleet.episode_starts[:-1])
        for times in map(flight_steps, (totals.fleet, calm.fleet))
    )
    return steps / np.where(calm_steps > 0, calm_steps, np.nan) - 1.0
