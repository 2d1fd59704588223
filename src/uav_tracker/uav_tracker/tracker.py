"""The damped path tracker: from a UAV's state and route to its reference action."""

import math

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Record
from uav_core.clearance import NOTHING, as_met_by, is_clear, kept_margin_m
from uav_core.fleet.corridors import own_blocker
from uav_core.fleet.scene import Scene
from uav_core.mission.routes import REVERSAL_M, leg_at, point_at
from uav_core.numeric.kernels import kernel, outlined_kernel, unsigned
from uav_core.numeric.vectors import (
    ZERO,
    Vec,
    add,
    at_most,
    dot,
    level,
    norm,
    scale,
    store,
    sub,
    unit,
    vec,
)
from uav_core.settings import Settings
from uav_core.settings.flight import Ablation
from uav_core.vehicle.columns import NEAR_STOP, held_column
from uav_core.vehicle.motion import braking_action, stoppable_speed_mps, weakest_accel_mps2
from uav_core.vehicle.phases import IN_COLUMN, Phase
from uav_core.vehicle.records import NEVER, NOBODY, copy_tracker_memory
from uav_core.vehicle.steering import approach_speed_mps, between_floor_and_ceiling, steer
from uav_core.vehicle.wind import fastest_mps, top_speed_mps
from uav_tracker.ablations import track_simply
from uav_tracker.projection import project, route_length_m
from uav_tracker.speed import landing_speed_mps, profile_speed_mps
from uav_tracker.stalls import count_stall, count_stall_in_column

_SHORTEST_LOOK_AHEAD_M = 3.0  # times the length scale
_SIGHT_TRIES = 4
_TOGETHER = 16  # their records fit the processor's nearest cache


@outlined_kernel
def track(scene: Scene) -> None:
    """The tracker stage: write the reference action, and all that goes with it, into each command.

    Each part is one long chain of roots and divisions, which the processor can overlap only with
    the same part of the next UAV. So a few UAVs go through each part together.
    """
    uavs, commands, rows, waypoints, space, settings = scene
    for first in range(0, len(rows), _TOGETHER):
        together = rows[first : first + _TOGETHER]
        for row in together:
            uav, command = uavs[unsigned(row)], commands[unsigned(row)]
            copy_tracker_memory(uav, command)
            command.wants_route = False
            if _is_on_route(uav, settings):
                _locate(uav, command, waypoints, settings)
        for row in together:
            uav, command = uavs[unsigned(row)], commands[unsigned(row)]
            if _is_on_route(uav, settings):
                stop_m = _stop_m(uav, command, waypoints, settings)
                uav.profile_mps = profile_speed_mps(uav, command.progress_m, stop_m, scene)
        for row in together:
            uav, command = uavs[unsigned(row)], commands[unsigned(row)]
            if _is_on_route(uav, settings):
                _follow_route(uav, command, waypoints, as_met_by(space, uav), settings)
            elif IN_COLUMN[uav.phase]:
                _follow_column(uav, command, waypoints, settings)
            else:
                track_simply(uav, command, waypoints, settings)
        for row in together:
            uav, command = uavs[unsigned(row)], commands[unsigned(row)]
            if uav.group != NOBODY and uav.route_due_step != NEVER:  # its next route begins at rest
                _set_reference(command, ZERO, ZERO)
                store(
                    command.reference_action,
                    braking_action(vec(uav.velocity_mps), uav.limits, settings),
                )
            elif _is_on_route(uav, settings) or IN_COLUMN[uav.phase]:
                action = steer(uav, vec(command.reference_velocity_mps), settings)
                store(command.reference_action, action)


@kernel
def _is_on_route(uav: Record, settings: Settings) -> bool:
    return not IN_COLUMN[uav.phase] and bool(settings.tracker.ablation == Ablation.FULL)


@kernel
def _reversal_m(uav: Record, waypoints: Floats, arc_m: float) -> float:
    return waypoints[unsigned(leg_at(uav, waypoints, arc_m)), REVERSAL_M]


@kernel
def _locate(uav: Record, command: Record, waypoints: Floats, settings: Settings) -> None:
    stride_m = fastest_mps(uav.max_speed_mps, settings) * settings.world.step_s
    window_m = max(settings.tracker.window_m, 2.0 * stride_m)
    reversal_m = _reversal_m(uav, waypoints, uav.progress_m)
    end_m = max(min(uav.progress_m + window_m, uav.cleared_m, reversal_m), uav.progress_m)
    progress_m, deviation_m = project(uav, waypoints, uav.progress_m, end_m)
    if (
        progress_m > reversal_m - NEAR_STOP * settings.separation.hard_m
        and reversal_m <= uav.cleared_m
    ):
        progress_m = reversal_m
    command.progress_m, command.deviation_m = progress_m, deviation_m
    command.remaining_m = route_length_m(uav, waypoints) - progress_m


@kernel
def _is_uncleared(uav: Record) -> bool:
    """Tell whether a UAV must stop short of its landing column, and has no other place to wait."""
    is_free = not uav.leaving_step and uav.cleared_m == math.inf
    return bool(uav.goal_column_m > 0.0 and uav.phase == Phase.CRUISING and is_free)


@kernel
def _stop_m(uav: Record, command: Record, waypoints: Floats, settings: Settings) -> float:
    """Return how far along its route a UAV must stop: to queue, wait its turn, turn back or end."""
    length_m = max(
        route_length_m(uav, waypoints) - settings.column.queue_m * _is_uncleared(uav), 0.0
    )
    return min(length_m, uav.cleared_m, _reversal_m(uav, waypoints, command.progress_m))


@kernel
def _set_reference(command: Record, velocity_mps: Vec, course_mps: Vec) -> None:
    store(command.reference_velocity_mps, velocity_mps)
    store(command.course_mps, course_mps)


@kernel
def _velocity_to(uav: Record, point: Vec, settings: Settings) -> Vec:
    """Return the velocity that flies straight to a point and stops there."""
    gap_m = sub(point, vec(uav.position_m))
    speed_mps = approach_speed_mps(norm(gap_m), weakest_accel_mps2(uav.limits), settings)
    speed_mps = min(speed_mps, top_speed_mps(uav, gap_m, settings))
    return _within_climb(scale(unit(gap_m), speed_mps), uav)


@kernel
def _within_climb(velocity_mps: Vec, uav: Record) -> Vec:
    """Slow down, keeping the direction, until the climb rate is possible."""
    climb_mps, most_mps = abs(velocity_mps[2]), uav.limits.max_climb_mps
    return scale(velocity_mps, most_mps / climb_mps) if climb_mps > most_mps else velocity_mps


@kernel
def _feel_for_pad_mps(uav: Record, pad_m: float, settings: Settings) -> Vec:
    """Return a landing velocity that is gentle at every height at which the pad may be."""
    (x, y, _), sink_m = vec(uav.position_m), settings.column.sink_m
    to_highest_mps = _velocity_to(uav, (x, y, pad_m + 1.5 * sink_m), settings)[2]
    to_lowest_mps = _velocity_to(uav, (x, y, pad_m - sink_m), settings)[2]
    # Slow enough that no step passes the touchdown and hits the pad.
    gentle_mps = 0.8 * settings.column.touchdown_m / settings.world.step_s
    return (0.0, 0.0, min(to_highest_mps, max(to_lowest_mps, -gentle_mps)))


@kernel
def _follow_column(uav: Record, command: Record, waypoints: Floats, settings: Settings) -> None:
    pad, top = held_column(uav)
    position, is_climbing = vec(uav.position_m), uav.phase == Phase.CLIMBING
    end_m = top[2] if is_climbing else pad[2]
    to_axis_m = level(sub(pad, position))
    centring_mps = at_most(
        scale(to_axis_m, 1.0 / settings.steering.look_ahead_s), uav.max_speed_mps
    )
    vertical_mps = _velocity_to(uav, (position[0], position[1], end_m), settings)
    if not is_climbing and settings.column.sink_m > 0.0:
        vertical_mps = _feel_for_pad_mps(uav, pad[2], settings)
    if not is_climbing:
        most_mps = landing_speed_mps(uav, position[2] - pad[2], settings)
        vertical_mps = at_most(
            vertical_mps,
            math.sqrt(max(most_mps**2 - dot(centring_mps, centring_mps), most_mps**2 / 4.0)),
        )
    command.deviation_m = norm(to_axis_m)
    command.remaining_m = route_length_m(uav, waypoints) if is_climbing else 0.0
    _set_reference(command, add(centring_mps, vertical_mps), vertical_mps)
    count_stall_in_column(uav, command)


@kernel
def _follow_route(
    uav: Record, command: Record, waypoints: Floats, space: Space, settings: Settings
) -> None:
    tracker, position = settings.tracker, vec(uav.position_m)
    progress_m, deviation_m = command.progress_m, command.deviation_m
    is_uncleared, stop_m = _is_uncleared(uav), _stop_m(uav, command, waypoints, settings)
    is_queueing = is_uncleared and stop_m - progress_m < settings.column.queue_m
    count_stall(uav, command, stop_m, settings)
    if is_uncleared and progress_m >= stop_m:
        # Pushed on by the queue behind it, it backs off to leave the column's top free.
        back_mps = _velocity_to(uav, point_at(uav, waypoints, stop_m), settings)
        _set_reference(command, back_mps, back_mps)
        return

    speed_mps = uav.profile_mps
    aim_m = _aim_m(uav, command, stop_m, settings)
    aim, seen_m = point_at(uav, waypoints, aim_m), aim_m
    # A group's paths are smooth, and may be as tight as the shield allows.
    sight_m = tracker.sight_margin_m if uav.group == NOBODY else settings.shield.wall_margin_m
    if own_blocker(uav, space, position, aim, sight_m) != NOTHING:
        seen_m = _visible_aim_m(uav, waypoints, (progress_m, aim_m), space, settings)
    # A new route from within the queue would end the queue's distance short of the column.
    is_lost = not is_queueing and (seen_m < 0.0 or deviation_m > tracker.replan_m)
    _note_if_lost(uav, command, is_lost, settings)
    if 0.0 <= seen_m < aim_m and uav.group == NOBODY:
        # Something hides the way ahead, so be ready to turn at what can be seen.
        speed_mps *= max((seen_m - progress_m) / (aim_m - progress_m), 0.3)
    if max(seen_m, progress_m) != aim_m:
        aim_m = max(seen_m, progress_m)
        aim = point_at(uav, waypoints, aim_m)
    on_path = point_at(uav, waypoints, progress_m)
    if aim_m >= stop_m or aim_m == progress_m:
        velocity_mps = at_most(_velocity_to(uav, aim, settings), max(speed_mps, deviation_m))
    else:
        velocity_mps = _within_climb(scale(unit(sub(aim, position)), speed_mps), uav)
    velocity_mps = between_floor_and_ceiling(uav, velocity_mps, space, settings)
    course_mps = scale(unit(sub(aim, on_path)), speed_mps) if aim_m > progress_m else velocity_mps
    _set_reference(command, velocity_mps, course_mps)


@kernel
def _aim_m(uav: Record, command: Record, stop_m: float, settings: Settings) -> float:
    """Return how far along the route to aim: a look-ahead on, or the projection (eq. 24).

    Unlike the paper's, the look-ahead follows the speed, and recapture waits until the UAV is slow.
    """
    progress_m, deviation_m, speed_mps = command.progress_m, command.deviation_m, uav.profile_mps
    braking_mps2 = settings.tracker.braking_share * weakest_accel_mps2(uav.limits)
    # Recapture waits until the UAV is slow: at speed it would only swing past the path.
    is_far = deviation_m > settings.tracker.recapture_m
    if is_far and norm(vec(uav.velocity_mps)) < stoppable_speed_mps(deviation_m, braking_mps2):
        return progress_m
    # Far off the path, a longer look-ahead keeps the way back gentle enough to level out.
    lead_s = settings.steering.look_ahead_s
    if deviation_m > 0.5 * braking_mps2 * lead_s**2:  # nearer in, the root could not be longer
        lead_s = max(lead_s, math.sqrt(deviation_m / braking_mps2))
    shortest_m = _SHORTEST_LOOK_AHEAD_M * settings.world.length_scale
    return min(progress_m + max(speed_mps * lead_s, shortest_m), stop_m)


@outlined_kernel
def _visible_aim_m(
    uav: Record, waypoints: Floats, span_m: tuple[float, float], space: Space, settings: Settings
) -> float:
    """Return the furthest point of a span of the route that a straight line reaches, or -1."""
    position, margin_m = vec(uav.position_m), settings.tracker.sight_margin_m
    progress_m, aim_m = span_m
    for point in (position, point_at(uav, waypoints, progress_m), point_at(uav, waypoints, aim_m)):
        margin_m = kept_margin_m(space, point, margin_m)
    # The route itself may pass a corner nearer than any of those three points lies.
    for wanted_m in (margin_m, min(margin_m, settings.shield.wall_margin_m)):
        for attempt in range(_SIGHT_TRIES):
            nearer_m = aim_m - (aim_m - progress_m) * attempt / _SIGHT_TRIES
            if is_clear(space, position, point_at(uav, waypoints, nearer_m), wanted_m):
                return nearer_m
    is_seen = is_clear(space, position, point_at(uav, waypoints, progress_m), wanted_m)
    return progress_m if is_seen else -1.0


@kernel
def _note_if_lost(uav: Record, command: Record, is_lost: bool, settings: Settings) -> None:
    may_ask = uav.route_due_step == NEVER and uav.group == NOBODY
    command.lost_steps = uav.lost_steps + 1 if is_lost and may_ask else 0
    if command.lost_steps * settings.world.step_s >= settings.tracker.replan_after_s:
        command.wants_route, command.lost_steps = True, 0
