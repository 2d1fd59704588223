"""One step of the world, for every episode of a fleet."""

from uav_core.arrays import Floats, Ints, Record, Records
from uav_core.fleet.active import ActiveRows
from uav_core.fleet.model import ANNOUNCING, present_rows
from uav_core.numeric.kernels import allocating_kernel, kernel, outlined_kernel, unsigned
from uav_core.numeric.vectors import store, vec
from uav_core.settings import Settings
from uav_core.vehicle.columns import start_top
from uav_core.vehicle.motion import planned_claim
from uav_core.vehicle.phases import AT_START, PENDING, Phase, has_ended, is_airborne
from uav_core.vehicle.records import NEVER, NOBODY, Hold, copy_tracker_memory
from uav_sim.world.dynamics import Physics
from uav_sim.world.outcomes import crash_colliding, end_flight, move, time_out_all
from uav_sim.world.takeoff_landing import Scratch, grant_clearances, make_scratch


@kernel
def fly_episodes(
    uavs: Records, commands: Records, trails_m: Floats, rows: Ints, starts: Ints, physics: Physics
) -> None:
    """Move each episode on to its next step. `rows` and `starts` are those of `ActiveRows`."""
    for episode in range(len(starts) - 1):
        fly_episode(uavs, commands, trails_m, rows[starts[episode] : starts[episode + 1]], physics)


@allocating_kernel
def settle_episodes(uavs: Records, commands: Records, active: ActiveRows, physics: Physics) -> int:
    """Grant take-offs and landings, and find collisions. Return how many episodes go on."""
    _grant_all(uavs, commands, active, physics, make_scratch(len(uavs)))
    crash_colliding(uavs, present_rows(uavs, active.rows), physics.settings)
    return _going_on(uavs, active.rows, active.starts, physics.settings)


@outlined_kernel
def _grant_all(
    uavs: Records, commands: Records, active: ActiveRows, physics: Physics, scratch: Scratch
) -> None:
    for episode in range(len(active.starts) - 1):
        rows = active.queue[active.starts[episode] : active.starts[episode + 1]]
        grant_clearances(uavs, commands, rows, physics, scratch)


@outlined_kernel
def _going_on(uavs: Records, active: Ints, starts: Ints, settings: Settings) -> int:
    going_on = 0
    for episode in range(len(starts) - 1):
        rows = active[starts[episode] : starts[episode + 1]]
        is_over = 0 < settings.world.max_steps <= uavs[rows[0]].step
        if is_over or (settings.world.stay_at_goal and _are_all_there(uavs, rows)):
            time_out_all(uavs, rows)
        going_on += _next_step(uavs, rows) != NEVER
    return going_on


@kernel
def _are_all_there(uavs: Records, rows: Ints) -> bool:
    are_all = True
    for row in rows:
        are_all &= has_ended(uavs[row]) or uavs[row].arrived_step != NEVER
    return are_all


@kernel
def _next_step(uavs: Records, rows: Ints) -> int:
    """Return the episode's next step, skipping idle time; or NEVER once it is over."""
    step = NEVER
    for row in rows:
        uav = uavs[unsigned(row)]
        if not has_ended(uav):
            if uav.step == ANNOUNCING or uav.route_due_step != NEVER:
                return int(uav.step + 1)
            is_following = uav.hold == Hold.AIRCRAFT or uav.hold == Hold.STOP
            if is_following and not has_ended(uavs[uav.follows_row]):
                continue  # the flight before it keeps the time
            due_step = uav.depart_step if uav.depart_step > uav.step else uav.held_until_step
            if uav.hold == Hold.CHARGING:
                due_step = uav.ready_step
            if due_step <= uav.step:
                return int(uav.step + 1)
            step = due_step if step == NEVER else min(step, due_step)
    return step


@kernel
def fly_episode(
    uavs: Records, commands: Records, trails_m: Floats, rows: Ints, physics: Physics
) -> None:
    """Move the UAVs of one episode by their commands, and advance its time."""
    # Outside vehicles live through idle time too, so none is skipped.
    step = NEVER if physics.settings.bridge.enabled else _next_step(uavs, rows)
    for row in rows:
        uav = uavs[unsigned(row)]
        # An episode that is over keeps counting, so that its last UAVs stop being present.
        uav.step = uav.step + 1 if step == NEVER else step
        if is_airborne(uav):
            copy_tracker_memory(commands[row], uav)
            move(uav, vec(commands[row].executed_action), trails_m[unsigned(row)], physics)
            if commands[row].wants_route and is_airborne(uav):
                ask_for_route(uav, physics.onboard)
        elif PENDING[uav.phase] and uav.steps_left == 0 and uav.route_due_step == NEVER:
            end_flight(uav, Phase.NO_PATH)


@kernel
def ask_for_route(uav: Record, settings: Settings, group: int = NOBODY) -> None:
    """Request a new route for a UAV: note where it starts, and the step when it takes effect."""
    delay_steps = max(round(settings.world.replan_delay_s / settings.world.step_s), 1)
    uav.asked_revision, uav.group = uav.asked_revision + 1, group
    uav.route_due_step = uav.step + delay_steps
    position, tip = planned_claim(uav, settings)
    if AT_START[uav.phase]:
        position = start_top(uav)
    elif uav.is_redirected or uav.leaving_step or group != NOBODY:
        position = tip  # its new way may lead back, and that begins where it can stop
    store(uav.replan_from_m, position)
