"""Episodes that agents step side by side, each of which can begin again on its own."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.random import Generator

from uav_core.arrays import Floats, Ints, Records, Singles
from uav_core.clearance import bounds_m
from uav_core.controller import Batch
from uav_core.fleet.model import Fleet
from uav_core.fleet.perception import Perception
from uav_core.mission.flights import Episode
from uav_core.mission.routes import Route, RouteKey
from uav_core.plugins.loader import load_controller
from uav_core.scenario.overrides import Overrides
from uav_core.support.errors import InputError
from uav_core.vehicle.phases import TERMINATED, TRUNCATED, Phase
from uav_core.vehicle.records import NEVER
from uav_residual_policy.policy import Policy
from uav_sim.engine.direct import advance_and_track
from uav_sim.envs.agents import WIDTH, global_state, observations, wanted_actions
from uav_sim.envs.rewards import Reward
from uav_sim.suites.choosing import choose
from uav_sim.suites.tasks import TaskSource
from uav_sim.world.outcomes import time_out_all
from uav_sim.world.world import World
from uav_tracker.tracker import track

_NO_LIMIT = -1  # as Gymnasium writes it
_PHASE_NAMES = np.array([Phase(number).name.lower() for number in range(len(Phase))], object)


class _AgentController:
    """The controller of all UAVs: agents fly their rows, and a named controller the rest."""

    def __init__(self, others: str) -> None:
        self._others = load_controller(others)
        self.reset = getattr(self._others, "reset", None)
        self.residuals, self.is_agent = np.empty((0, 3)), np.empty(0, bool)

    def act(self, batch: Batch) -> Floats:
        rows = batch.perception.rows
        own = wanted_actions(batch, self.residuals[rows])
        return np.where(self.is_agent[rows, None], own, np.asarray(self._others.act(batch), float))


class EpisodeBatch:
    """The simulation behind every environment: episodes that are stepped side by side.

    Its arguments are those of every environment. Rows count through all episodes' flights.

    A slot holds one episode after another. Time limits are applied here and not by the world, so
    that the step which meets one is observed and rewarded like any other.
    """

    def __init__(
        self,
        suite: str = "stress",
        case: str | None = None,
        city: str | None = None,
        shield: bool = True,
        others: str = "teacher",
        split: str = "training",
        settings: Mapping[str, float | str] | None = None,
        max_episode_steps: int | None = None,
        render_mode: None = None,
        reward: str = "residual",
        reward_terms: Path | str | None = None,
    ) -> None:
        if render_mode is not None:  # Stable-Baselines3 tries one, and drops it on a TypeError
            raise TypeError(f"render_mode must be None, not {render_mode!r}: nothing is drawn")
        if max_episode_steps is None or max_episode_steps == _NO_LIMIT:
            max_episode_steps = sys.maxsize
        if max_episode_steps < 1:
            raise InputError(f"an episode needs at least one step, not {max_episode_steps}")
        self.reward = Reward(reward, reward_terms)
        base, cases = choose(str(suite), city, [case] if case else None, Overrides.of(settings))
        if len({case.family.size for case in cases}) > 1 or any(c.changes for c in cases[1:]):
            raise InputError(f"{suite}: give one case of {', '.join(c.name for c in cases)}")
        if cases[0].family.build or base.spec.changes_in_flight:
            raise InputError(f"{suite}: an environment needs obstacles and flights that stay put")
        self._cases, self._source = cases, TaskSource(base.but(shield=shield), 0, split)
        first = self._source.draw(cases[0], [0]).mission
        self.ids = [flight.id for flight in first.spec.episodes[0].flights]
        self._last_world_step = first.settings.world.max_steps or sys.maxsize
        self._most_calls = max_episode_steps
        self._mission = first.but(settings=first.settings.changed({"world.max_steps": 0}))
        self._controller = _AgentController(others)
        self._policy = Policy(self._mission.but(controller=others), self._controller)
        self._begun: World | None = None

    @property
    def _world(self) -> World:
        if self._begun is None:
            raise ResetNeeded("no episode has begun: call reset(), with no reset_mask, first")
        return self._begun

    def _drawn(self, slot: int, rng: Generator) -> tuple[Episode, dict[RouteKey, Route]]:
        case = self._cases[int(rng.integers(len(self._cases)))]
        tasks = self._source.draw(case, [int(rng.integers(2**31))])
        episode = tasks.mission.spec.episodes[0].model_copy(update={"number": slot})
        return episode, {(slot, *key[1:]): route for key, route in tasks.routes.items()}

    def begin(self, rngs: Sequence[Generator], agent_rows: Ints) -> None:
        """Begin an episode for each generator, with agents in the given rows."""
        drawn = [self._drawn(slot, rng) for slot, rng in enumerate(rngs)]
        fleet = Fleet(self._mission, [episode for episode, _ in drawn])
        for _, routes in drawn:
            fleet.routes.routes |= routes
        self._begun, self._agent_rows = World(fleet), agent_rows
        self._begun.diversions.is_enabled = False  # an agent keeps its goal until it is truncated
        self._controller.residuals = np.zeros((len(fleet.uavs), 3))
        self._controller.is_agent = np.isin(np.arange(len(fleet.uavs)), agent_rows)
        self._calls = np.zeros(len(agent_rows), int)  # of `step`, since each agent's episode began
        self._observations = np.zeros((len(agent_rows), WIDTH), np.float32)
        self.reward_parts = np.zeros((len(agent_rows), len(self.reward.names)))  # of the last step
        self._before = fleet.commands.copy()
        self._policy.reset()
        self._perception = advance_and_track(self._world, self._source.planner)
        self._observe(self._airborne_agent_rows())

    def restart(self, rngs: Mapping[int, Generator]) -> None:
        """Begin a new episode in each of these slots. The others stay exactly as they are."""
        world, fleet = self._world, self._world.fleet
        for slot, rng in rngs.items():
            world.replace_episode(slot, *self._drawn(slot, rng))
        is_kept = ~np.isin(fleet.uavs["episode"], list(rngs))
        self._before[~is_kept] = fleet.commands[~is_kept]
        is_new_agent = ~is_kept[self._agent_rows]
        self._calls[is_new_agent], self._observations[is_new_agent] = 0, 0.0
        self.reward_parts[is_new_agent] = 0.0
        with _paused(world, is_kept):
            advance_and_track(world, self._source.planner)
            self._observe(self._airborne_agent_rows())
        self._perception = Perception(fleet, fleet.airborne_rows())

    def step(self, residuals: Floats) -> Floats:
        """Fly one step with the (agents, 3) residuals, and return each agent's reward."""
        fleet = self._world.fleet
        self._controller.residuals[self._agent_rows] = residuals
        self._policy.decide(self._perception)
        rows = self._airborne_agent_rows()
        of_action = self.reward.of_action(fleet, self._before, rows)
        self._before.view(np.uint8)[:] = fleet.commands.view(np.uint8)  # quicker than by field

        fleet.uavs["steps_left"][rows] += 1  # so that the world times no agent out unobserved
        self._perception = advance_and_track(self._world, self._source.planner)
        fleet.uavs["steps_left"][rows] -= 1
        self._calls += 1

        airborne = observed = self._airborne_agent_rows()
        if len(ended := rows[fleet.uavs["ended_step"][rows] != NEVER]):
            track(Perception(fleet, ended).scene)  # their last observations need its part too
            observed = np.union1d(airborne, ended)
        self._observe(observed)
        parts = np.hstack([of_action, *self.reward.of_state(fleet, self._before, rows)])
        self.reward_parts = np.zeros_like(self.reward_parts)
        self.reward_parts[np.searchsorted(self._agent_rows, rows)] = parts
        self._apply_time_limits(airborne)
        return self.reward_parts.sum(axis=1)

    def _airborne_agent_rows(self) -> Ints:
        rows = self._world.fleet.airborne_rows()
        return rows[self._controller.is_agent[rows]]

    def _observe(self, rows: Ints) -> None:
        agents = np.searchsorted(self._agent_rows, rows)
        self._observations[agents] = observations(Batch(Perception(self._world.fleet, rows)))

    def _apply_time_limits(self, airborne: Ints) -> None:
        fleet = self._world.fleet
        is_late = fleet.uavs["step"] >= self._last_world_step
        is_late[airborne] |= fleet.uavs["steps_left"][airborne] <= 0
        if is_late.any():
            time_out_all(fleet.uavs, np.flatnonzero(is_late))
            self._perception = Perception(fleet, fleet.airborne_rows())

    @property
    def observed(self) -> Singles:
        """Each agent's observation: zeros before its take-off, and its last one after its end."""
        return self._observations.copy()

    @property
    def state(self) -> Singles:
        """The true state of every agent's UAV, and its observation."""
        uavs = self._world.fleet.uavs[self._agent_rows]
        return global_state(uavs, bounds_m(self._mission.space), self._observations)

    def endings(self) -> tuple[Records, Records]:
        """Return whether each agent has terminated, and whether it is truncated."""
        phases = self._world.fleet.uavs["phase"][self._agent_rows]
        return TERMINATED[phases], TRUNCATED[phases] | (self._calls >= self._most_calls)

    def phases(self, agents: Any = slice(None)) -> Any:
        """Return the names of the phases of the agents' flights, or that of one agent's."""
        return _PHASE_NAMES[self._world.fleet.uavs["phase"][self._agent_rows[agents]]]

    def info(self, agent: int) -> dict[str, Any]:
        """Return an agent's `info` dictionary: its phase, and the parts of its last reward."""
        parts = zip(self.reward.names, self.reward_parts[agent].tolist(), strict=True)
        return {"phase": self.phases(agent), "reward_parts": dict(parts)}


@contextmanager
def _paused(world: World, is_paused: Records) -> Iterator[None]:
    """Keep whole episodes out of a step of the world, which passes over flights that have ended."""
    fleet, world.coordination.is_paused = world.fleet, True
    uavs = fleet.uavs[is_paused]
    fleet.uavs["phase"][is_paused] = Phase.CANCELLED
    fleet.uavs["route_due_step"][is_paused] = NEVER
    yield
    fleet.uavs[is_paused], world.coordination.is_paused = uavs, False
    fleet.activate_all()
    fleet.note_step()
