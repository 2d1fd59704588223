"""Compile the kernels of a default flight on all cores, so that commands find them in the cache."""

import gc
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from uav_core.bag.writer import BAG_FOLDER, BagWriter
from uav_core.controller import Batch
from uav_core.fleet.corridors import mark_corridors
from uav_core.fleet.model import Fleet
from uav_core.fleet.perception import Perception
from uav_core.messages import topics
from uav_core.messages.codec import (
    decode_into,
    encode_commands,
    encode_conflicts,
    encode_measured,
    encode_references,
    encode_state,
)
from uav_core.mission.model import Mission
from uav_core.numeric.linking import announce_compiling, is_cached
from uav_core.plugins.loader import DEFAULT_CONTROLLER, load_controller
from uav_core.scenario.loading import load_scenario
from uav_core.support.cores import collect_garbage_rarely
from uav_core.vehicle.phases import Phase
from uav_planner.paths import route_through
from uav_planner.planner import Planner
from uav_planner.requests import first_routes
from uav_residual_policy.actor import Actor
from uav_shield.shield import shield
from uav_sim import DEFAULT_SCENARIO
from uav_sim.report.folder import write_results
from uav_sim.workers.base import in_order
from uav_sim.workers.cores import on_cores
from uav_sim.world.monitor import find_conflicts
from uav_sim.world.stepping import fly_episodes
from uav_sim.world.world import World
from uav_tracker.tracker import track


def _perception(mission: Mission) -> Perception:
    """Return the view of a fleet on straight routes, which needs no planner and no world."""
    fleet = Fleet(mission, mission.spec.episodes)
    for row, ends_m in enumerate(np.stack([fleet.uavs["start_m"], fleet.uavs["goal_m"]], 1)):
        fleet.routes.routes[fleet.tick[0], row, 0] = route_through(ends_m)
    fleet.load_routes(rows := np.arange(len(fleet.uavs)))
    return Perception(fleet, rows)


def _world(mission: Mission) -> None:
    World(_perception(mission).fleet).advance()


def _planner(mission: Mission) -> None:
    first_routes(Planner(mission), mission.spec.episodes)


def _tracker(mission: Mission) -> None:
    perception = _perception(mission)
    mark_corridors(perception.fleet.scene(perception.rows))
    track(perception.scene)


def _shield(mission: Mission) -> None:
    perception = _perception(mission)
    shield(perception, np.zeros((len(perception.rows), 3)))


def _actor(mission: Mission) -> None:
    actor = load_controller(DEFAULT_CONTROLLER)
    assert isinstance(actor, Actor)
    actor.features = actor.features._replace(always=True)  # so that it acts, with no threat near
    actor.act(Batch(_perception(mission)))


def _messages_and_report(mission: Mission) -> None:
    fleet = _perception(mission).fleet
    fleet.uavs["phase"], fleet.uavs["departed_step"] = Phase.CRUISING, 0
    with tempfile.TemporaryDirectory() as folder:
        with BagWriter(Path(folder, BAG_FOLDER), mission) as bag:
            bag.write_changes_and_routes(fleet.tick[0], [], fleet.routes.routes)
            for step in range(3):
                fleet.uavs["step"] = step
                conflicts = encode_conflicts(fleet, find_conflicts(fleet))
                state = encode_state(fleet, is_last=step == 2)
                bag.write_step(step, state, conflicts, encode_commands(fleet))
        write_results(Path(folder))


def _node_messages(mission: Mission) -> None:
    perception = _perception(mission)
    fleet, rows = perception.fleet, perception.rows
    decode_into(topics.MEASURED, encode_measured(fleet, rows), fleet.uavs)
    decode_into(topics.REFERENCE, encode_references(fleet, rows)[0], fleet.commands)


def _compile(mission: Mission, stage: Callable[[Mission], None]) -> None:
    gc.disable()  # compiling makes many objects, and little garbage
    try:
        stage(mission)
    finally:
        gc.enable()


def compile_stages() -> None:
    """Compile the stages side by side. Each is called with the types that a flight gives it."""
    announce_compiling()
    mission = load_scenario(DEFAULT_SCENARIO).but(controller=DEFAULT_CONTROLLER)
    # The longest come first, so that all cores finish together.
    stages = (_messages_and_report, _world, _planner, _actor, _tracker, _shield, _node_messages)
    with on_cores(len(stages), mission) as pool:
        in_order(pool, _compile, stages)


def compile_if_new() -> None:
    """Compile the stages, if nothing has flown since the install."""
    if not is_cached(fly_episodes):
        compile_stages()


if __name__ == "__main__":
    collect_garbage_rarely()
    compile_stages()
