"""Episodes that agents step side by side, each of which can begin again on its own."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Floats, Ints, Records, Singles
from uav_core.controller import Batch
from uav_core.errors import InputError
from uav_core.fleet import Fleet
from uav_core.kernels import kernel
from uav_core.loader import load_controller
from uav_core.mission import Episode
from uav_core.neighbours import Neighbours
from uav_core.perception import Perception
from uav_core.routes import Route, RouteKey
from uav_core.scenario.overrides import Overrides
from uav_core.settings import Settings
from uav_core.space import Space
from uav_core.state import Phase, has_ended
from uav_residual_policy.policy import Policy
from uav_residual_policy.reward import action_reward, ending_reward, has_outcome, state_reward
from uav_sim.direct import advance_and_track
from uav_sim.envs.agents import WIDTH, observations, wanted_actions
from uav_sim.evaluation.choosing import choose
from uav_sim.evaluation.tasks import TaskSource
from uav_sim.world.world import World


class _Pilots:
    """The controller of all UAVs: agents fly their rows, and a named controller the rest."""

    def __init__(self, others: str) -> None:
        self._others = load_controller(others)
        self.reset = getattr(self._others, "reset", None)
        self.residuals, self.is_agent = np.empty((0, 3)), np.empty(0, bool)

    def act(self, batch: Batch) -> Floats:
        rows = batch.perception.rows
        own = wanted_actions(batch, self.residuals[rows])
        return np.where(self.is_agent[rows, None], own, np.asarray(self._others.act(batch), float))


class Skies:
    """Its arguments are those of every environment. Rows count through all episodes' flights."""

    def __init__(
        self,
        suite: str = "stress",
        case: str | None = None,
        city: str | None = None,
        shield: bool = True,
        others: str = "teacher",
        split: str = "training",
        settings: Mapping[str, float] | None = None,
    ) -> None:
        base, cases = choose(str(suite), city, [case] if case else None, Overrides.of(settings))
        if len({case.family.size for case in cases}) > 1 or any(c.changes for c in cases[1:]):
            raise InputError(f"{suite}: give one case of {', '.join(c.name for c in cases)}")
        if cases[0].family.build or any(episode.changes for episode in base.spec.episodes):
            raise InputError(f"{suite}: an environment needs obstacles and flights that stay put")
        self._cases, self._source = cases, TaskSource(base.but(shield=shield), 0, split)
        first = self._source.draw(cases[0], [0]).mission
        self.ids = [flight.id for flight in first.spec.episodes[0].flights]
        self._mission, self._pilots = first, _Pilots(others)
        self._policy = Policy(first.but(controller=others), self._pilots)

    def _drawn(self, slot: int, chance: Generator) -> tuple[Episode, dict[RouteKey, Route]]:
        case = self._cases[int(chance.integers(len(self._cases)))]
        tasks = self._source.draw(case, [int(chance.integers(2**31))])
        episode = tasks.mission.spec.episodes[0].model_copy(update={"number": slot})
        return episode, {(slot, *key[1:]): route for key, route in tasks.routes.items()}

    def begin(self, chances: Sequence[Generator], agent_rows: Ints) -> None:
        drawn = [self._drawn(slot, chance) for slot, chance in enumerate(chances)]
        fleet = Fleet(self._mission, [episode for episode, _ in drawn])
        for _, routes in drawn:
            fleet.routes.routes |= routes
        self._world, self._agent_rows = World(fleet), agent_rows
        self._pilots.residuals = np.zeros((len(fleet.uavs), 3))
        self._pilots.is_agent = np.isin(np.arange(len(fleet.uavs)), agent_rows)
        self._before = fleet.commands.copy()
        self._sights = np.zeros((len(agent_rows), WIDTH), np.float32)
        self._policy.reset()
        self._advance()

    def step(self, residuals: Floats, restarts: Mapping[int, Generator] | None = None) -> Floats:
        """Fly one step, and return each agent's reward. The given slots begin anew instead."""
        fleet, mission = self._world.fleet, self._mission
        settings, rewards = mission.packed_settings, np.zeros(len(fleet.uavs))
        self._pilots.residuals[self._agent_rows] = residuals
        self._policy.decide(self._seen)
        for slot, chance in (restarts or {}).items():
            self._world.replace_episode(slot, *self._drawn(slot, chance))
            self._sights[self._agent_rows // len(self.ids) == slot] = 0.0
        rows = np.intersect1d(fleet.airborne_rows(), self._agent_rows)
        _add_action_rewards(fleet.uavs, self._before, fleet.commands, rows, settings, rewards)
        self._before = fleet.commands.copy()
        self._advance()
        near = Perception(fleet, rows).in_range
        _add_state_rewards(
            fleet.uavs, self._before, fleet.commands, rows, near, mission.space, settings, rewards
        )
        return rewards[self._agent_rows]

    def _advance(self) -> None:
        self._seen = advance_and_track(self._world, self._source.planner)
        is_flying = np.isin(self._agent_rows, self._seen.rows)
        own = Perception(self._world.fleet, self._agent_rows[is_flying])
        self._sights[is_flying] = observations(Batch(own))

    @property
    def sights(self) -> Singles:
        """Each agent's observation: zeros before its take-off, and its last one after its end."""
        return self._sights.copy()

    @property
    def phases(self) -> Records:
        return self._world.fleet.uavs["phase"][self._agent_rows]

    @property
    def truncated(self) -> Records:
        return self.phases == Phase.TIMED_OUT

    @property
    def terminated(self) -> Records:
        return (self.phases >= Phase.ARRIVED) & ~self.truncated

    def info(self, agent: int) -> dict[str, str]:
        return {"phase": Phase(self.phases[agent]).name.lower()}


@kernel
def _add_action_rewards(
    uavs: Records,
    before: Records,
    commands: Records,
    rows: Ints,
    settings: Settings,
    rewards: Floats,
) -> None:
    for row in rows:
        rewards[row] += action_reward(uavs[row], before[row], commands[row], settings)


@kernel
def _add_state_rewards(
    uavs: Records,
    before: Records,
    commands: Records,
    rows: Ints,
    neighbours: Neighbours,
    space: Space,
    settings: Settings,
    rewards: Floats,
) -> None:
    for index, row in enumerate(rows):
        uav = uavs[row]
        others = neighbours.rows[neighbours.starts[index] : neighbours.starts[index + 1]]
        if has_outcome(uav):
            rewards[row] += ending_reward(uav, settings)
        elif not has_ended(uav):
            rewards[row] += state_reward(
                uavs, uav, before[row], commands[row], others, space, settings
            )
