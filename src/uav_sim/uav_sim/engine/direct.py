"""The direct engine: the same stages as the ROS nodes run, called over many episodes at once."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from uav_core.bag.writer import BagWriter
from uav_core.controller import Controller
from uav_core.fleet.corridors import mark_corridors
from uav_core.fleet.model import Fleet
from uav_core.fleet.perception import Perception
from uav_core.messages.codec import encode_commands, encode_conflicts, encode_state
from uav_core.mission.flights import Episode
from uav_core.mission.model import Mission
from uav_core.support import interrupts
from uav_core.support.errors import InputError
from uav_planner.planner import Planner
from uav_planner.requests import answer_requests, first_routes
from uav_residual_policy.policy import Policy
from uav_sim.analysis.totals import Totals
from uav_sim.engine.slots import Routes
from uav_sim.world.monitor import find_conflicts
from uav_sim.world.world import World
from uav_tracker.tracker import track

NEEDS_ROS = "bridge.enabled: outside vehicles need the ros engine"

Watcher = Callable[[World], None]


def advance_and_track(world: World, planner: Planner) -> Perception:
    """Advance the world a step, plan and track, and return the perception for the policy."""
    interrupts.check()
    world.advance()
    answer_requests(planner, world.fleet)
    fleet = world.fleet
    perception = Perception(fleet, fleet.airborne_rows())
    fleet.load_routes(perception.rows)
    mark_corridors(fleet.scene(perception.rows))
    track(perception.scene)
    return perception


class DirectEngine:
    """Flies a mission without ROS, by calling the world, planner, tracker and policy in turn."""

    def __init__(
        self, mission: Mission, planner: Planner | None = None, controller: Controller | None = None
    ) -> None:
        if mission.settings.bridge.enabled:
            raise InputError(NEEDS_ROS)
        self._mission = mission
        self._planner = planner or Planner(mission)
        self._policy = Policy(mission, controller)

    @property
    def inference_s(self) -> float:
        """The median time of the controller's recent steps, in seconds."""
        return self._policy.inference_s

    def fly(
        self,
        episodes: Sequence[Episode],
        routes: Routes | None = None,
        watch: Watcher | None = None,
    ) -> Totals:
        """Fly episodes side by side to their ends, and return their totals.

        `watch` sees each state together with its commands.
        """
        world = self._world(episodes, routes)
        totals = Totals(world.fleet)
        for perception in self._steps(world):
            totals.add_state()
            totals.add_commands(perception.rows)
            if watch:
                watch(world)
        return totals

    def _world(self, episodes: Sequence[Episode], routes: Routes | None) -> World:
        fleet = Fleet(self._mission, episodes)
        fleet.routes.routes.update(routes or first_routes(self._planner, episodes))
        return World(fleet)

    def _steps(self, world: World) -> Iterator[Perception]:
        self._policy.reset()
        while not world.is_finished:
            perception = advance_and_track(world, self._planner)
            self._policy.decide(perception)
            yield perception

    def record(self, bag: Path, routes: Routes | None = None, watch: Watcher | None = None) -> None:
        """Fly the mission's episodes one after another, into a bag."""

        def write(world: World) -> None:
            fleet, is_finished = world.fleet, world.is_finished
            writer.write_changes_and_routes(
                fleet.episodes[0].number, fleet.changes, fleet.routes.routes
            )
            writer.write_step(
                world.step,
                encode_state(fleet, is_finished),
                encode_conflicts(fleet, find_conflicts(fleet)),
                None if is_finished else encode_commands(fleet),
            )
            if watch:
                watch(world)

        with BagWriter(bag, self._mission) as writer:
            for episode in self._mission.spec.episodes:
                own = {key: r for key, r in (routes or {}).items() if key[0] == episode.number}
                world = self._world([episode], own)
                for _ in self._steps(world):
                    write(world)
