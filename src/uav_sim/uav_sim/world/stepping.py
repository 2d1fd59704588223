"""One step of the world, for every episode of a fleet."""

import numpy as np

from uav_core.arrays import Ints, Record, Records
from uav_core.fleet import ANNOUNCING, present_rows
from uav_core.kernels import allocating_kernel, kernel
from uav_core.settings import Settings
from uav_core.space import Space
from uav_core.state import NEVER, Phase, copy_tracker_memory, has_ended, is_airborne
from uav_core.vectors import store, vec
from uav_sim.world.clearances import grant_clearances
from uav_sim.world.outcomes import crash_colliding, end_flight, move, time_out_all


@allocating_kernel
def advance_episodes(
    uavs: Records,
    commands: Records,
    episode_starts: Ints,
    queue: Ints,
    is_shielded: bool,
    space: Space,
    settings: Settings,
) -> int:
    """Step each episode that is not over, and return how many go on.

    `queue` holds each episode's rows in order of departure.
    """
    scratch = np.empty((2, len(uavs)), np.int64)
    for episode in range(len(episode_starts) - 1):
        first, end = episode_starts[episode], episode_starts[episode + 1]
        _fly_episode(uavs, commands, first, end, space, settings)
        grant_clearances(uavs, commands, queue[first:end], is_shielded, settings, scratch)
    crash_colliding(uavs, present_rows(uavs), settings)
    going_on = 0
    for episode in range(len(episode_starts) - 1):
        first, end = episode_starts[episode], episode_starts[episode + 1]
        if 0 < settings.world.max_steps <= uavs[first].step:
            time_out_all(uavs, first, end)
        going_on += _next_step(uavs, first, end) != NEVER
    return going_on


@kernel
def _next_step(uavs: Records, first: int, end: int) -> int:
    """Return the episode's next step, skipping idle time; or NEVER once it is over."""
    step = NEVER
    for row in range(first, end):
        uav = uavs[row]
        if not has_ended(uav):
            due = uav.step + 1 if uav.step == ANNOUNCING else max(uav.step + 1, uav.depart_step)
            step = due if step == NEVER else min(step, due)
    return step


@kernel
def _fly_episode(
    uavs: Records, commands: Records, first: int, end: int, space: Space, settings: Settings
) -> None:
    step = _next_step(uavs, first, end)
    for row in range(first, end):
        uav = uavs[row]
        # An episode that is over keeps counting, so that its last UAVs stop being present.
        uav.step = uav.step + 1 if step == NEVER else step
        if is_airborne(uav):
            copy_tracker_memory(commands[row], uav)
            move(uav, vec(commands[row].executed_action), space, settings)
            if commands[row].wants_route and is_airborne(uav):
                _ask_for_route(uav, settings)
        elif uav.phase == Phase.SCHEDULED and uav.loaded_revision == NEVER:
            end_flight(uav, Phase.NO_PATH)


@kernel
def _ask_for_route(uav: Record, settings: Settings) -> None:
    delay_steps = max(round(settings.world.replan_delay_s / settings.world.step_s), 1)
    uav.asked_revision += 1
    uav.route_due_step = uav.step + delay_steps
    store(uav.replan_from_m, vec(uav.position_m))
