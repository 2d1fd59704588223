"""The paper's simpler trackers (its Table 2). None has a speed profile."""

from uav_core.arrays import Floats, Record
from uav_core.mission.routes import leg_at, point_at, waypoint
from uav_core.numeric.kernels import outlined_kernel
from uav_core.numeric.vectors import at_most, distance, scale, store, sub, vec
from uav_core.settings import Settings
from uav_core.settings.flight import Ablation
from uav_core.vehicle.steering import steer, within_limits
from uav_tracker.projection import project, route_length_m


@outlined_kernel
def track_simply(uav: Record, command: Record, waypoints: Floats, settings: Settings) -> None:
    """Write one UAV's reference by the simpler tracker that `tracker.ablation` names.

    The ablation `paper` is the published one. It aims a fixed way ahead, or at its projection when
    far off (eq. 24), and steers by the error to that target (eq. 25).
    """
    tracker, position = settings.tracker, vec(uav.position_m)
    length_m = route_length_m(uav, waypoints)
    if tracker.ablation in (Ablation.GLOBAL.value, Ablation.NAIVE.value):
        progress_m, command.deviation_m = project(uav, waypoints, 0.0, length_m)
    else:
        window_end_m = uav.progress_m + tracker.window_m
        progress_m, command.deviation_m = project(uav, waypoints, uav.progress_m, window_end_m)
    is_damped, lead_s = tracker.ablation == Ablation.PAPER, settings.steering.look_ahead_s
    ahead_m = tracker.fixed_look_ahead_m if is_damped else uav.max_speed_mps * lead_s
    target = point_at(uav, waypoints, progress_m + ahead_m)
    recaptures = is_damped or tracker.ablation == Ablation.RECAPTURE
    if recaptures and command.deviation_m > tracker.recapture_m:
        target = point_at(uav, waypoints, progress_m)
    elif tracker.ablation == Ablation.NAIVE:
        chased = leg_at(uav, waypoints, uav.progress_m) + 1
        target = waypoint(waypoints, chased)
        is_reached = distance(position, target) < settings.world.arrival_m
        progress_m = waypoints[chased, 3] if is_reached else uav.progress_m
    command.progress_m, command.remaining_m = progress_m, length_m - progress_m
    error_m = sub(target, position)
    velocity_mps = at_most(scale(error_m, 1.0 / lead_s), uav.max_speed_mps)
    undamped = within_limits(scale(error_m, tracker.position_gain), uav.limits)
    store(command.reference_action, steer(uav, velocity_mps, settings) if is_damped else undamped)
    store(command.reference_velocity_mps, velocity_mps)
    store(command.course_mps, velocity_mps)
