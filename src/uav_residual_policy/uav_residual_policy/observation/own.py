"""What a UAV knows of itself and its route."""

from uav_core.arrays import Record
from uav_core.clearance import ceiling_at_m, floor_at_m
from uav_core.fleet.scene import Scene
from uav_core.mission.routes import point_at
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import Vec, scale, store, sub, vec
from uav_core.vehicle.records import NOBODY
from uav_core.vehicle.steering import between_floor_and_ceiling, steer
from uav_residual_policy.observation.body import (
    compressed,
    nearness,
    tanh,
    turned,
    unit_speed_mps,
    unit_time_s,
)

_NEAR, _FAR = 3.0, 8.0  # hard separations along the route


@kernel
def fill_own(
    uav: Record, command: Record, heading: Vec, late_s: float, scene: Scene, own: Record
) -> None:
    """Write the features of OWN, other than those of walls."""
    waypoints, space, settings = scene.waypoints, scene.space, scene.settings
    size_m, size_mps = settings.separation.hard_m, unit_speed_mps(uav, settings)
    position, velocity = vec(uav.position_m), vec(uav.velocity_mps)
    store(own.velocity, scale(turned(velocity, heading), 0.5 / size_mps))
    error_mps = sub(vec(command.reference_velocity_mps), velocity)
    store(own.velocity_error, compressed(turned(error_mps, heading), size_mps / 2.0))
    store(own.reference_action, turned(vec(command.reference_action), heading))
    store(own.course, scale(turned(vec(command.course_mps), heading), 0.5 / size_mps))

    on_route = point_at(uav, waypoints, command.progress_m)
    store(own.to_route, compressed(turned(sub(on_route, position), heading), size_m / 2.0))
    for ahead, feature in ((_NEAR, own.route_near), (_FAR, own.route_far)):
        further = point_at(uav, waypoints, command.progress_m + ahead * size_m)
        store(feature, scale(turned(sub(further, on_route), heading), 1.0 / (ahead * size_m)))
    own.goal_nearness = nearness(command.remaining_m, 4.0 * size_m)

    own.floor_nearness = nearness(position[2] - floor_at_m(space, position), size_m)
    own.ceiling_nearness = nearness(ceiling_at_m(space, position) - position[2], size_m)
    for end, sign in enumerate((-1.0, 1.0)):
        fastest_mps = (0.0, 0.0, sign * uav.limits.max_climb_mps)
        allowed_mps = between_floor_and_ceiling(uav, fastest_mps, space, settings)
        own.climb_limits[end] = steer(uav, allowed_mps, settings)[2]
    stalled_s = command.stall_steps * settings.world.step_s
    own.stalled = min(stalled_s / settings.tracker.stall_s, 1.0)
    own.constraint = 1.0 if uav.group != NOBODY else tanh(late_s / unit_time_s(uav, settings))
    own.heading[0], own.heading[1] = heading[0], heading[1]
