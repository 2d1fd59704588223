"""Each way in which a flight can end means the same to every learner, and to the scores."""

import numpy as np
import pytest

from support import fly, mission_of, write_scenario
from uav_core.plugins.loader import shipped_weights
from uav_core.plugins.weights import read_weights
from uav_core.vehicle.phases import TERMINATED, TRUNCATED, Phase, has_ended
from uav_core.vehicle.records import UAV
from uav_marl.actor import KIND
from uav_marl.algorithms import RECIPES
from uav_marl.experience import Explorer
from uav_residual_policy.observation.layout import FeatureSet
from uav_residual_policy.transitions import Collector
from uav_sim.analysis.scores import score_episodes
from uav_sim.envs import FleetEnv
from uav_sim.world.world import World

FLIGHTS = [([0, 0, 10], [120, 0, 10]), ([120, 0, 10], [0, 0, 10])]
FLAT = {"airspace": {"floor_m": 10, "ceiling_m": 10}}
LAST_STEP = 8


def uav_in(phase):
    uavs = np.zeros(1, UAV)
    uavs["phase"] = phase
    return uavs[0]


def is_crash(phase):
    """By name, so that a collision which is added later cannot be forgotten."""
    return "COLLISION" in phase.name or phase.name in (
        "LEFT_AIRSPACE",
        "ENTERED_NO_FLY",
        "OUT_OF_ENERGY",
    )


def is_outcome(phase):
    return is_crash(phase) or phase == Phase.ARRIVED


def end_all(fleet, phase):
    fleet.uavs["phase"], fleet.uavs["ended_step"] = phase, fleet.uavs["step"]


def ending_in(phase, then):
    """Return a watcher that ends every flight at the last step, and shows each step to `then`."""

    def watch(world):
        if world.step == LAST_STEP:
            end_all(world.fleet, phase)
            world.is_finished = True
        then(world.fleet)

    return watch


every_ending = pytest.mark.parametrize(
    "phase", [p for p in Phase if has_ended(uav_in(p))], ids=lambda phase: phase.name
)


@pytest.mark.parametrize("phase", Phase, ids=lambda phase: phase.name)
def test_a_flight_goes_on_or_has_an_outcome_or_is_cut_short(phase):
    uav = uav_in(phase)
    assert TERMINATED[phase] == is_outcome(phase)
    assert [not has_ended(uav), TERMINATED[phase], TRUNCATED[phase]].count(True) == 1


@every_ending
def test_the_residual_learners_transitions_and_the_scores(tmp_path, phase):
    collectors = []

    def collect(fleet):
        collectors[:] = collectors or [Collector(fleet, FeatureSet(always=True))]
        collectors[0].add()

    totals = fly(mission_of(tmp_path, FLIGHTS), "reference", False, ending_in(phase, collect))
    transitions = collectors[0].finish()
    last = transitions[transitions["discount"] == 0]
    assert (len(transitions) - len(last), len(last)) == (2, 2 * is_outcome(phase))
    assert np.count_nonzero(last["reward"] < -9) == 2 * is_crash(phase)
    assert score_episodes(totals, np.ones(2, int))["uav_crashed"] == is_crash(phase)


@every_ending
def test_the_arena_learners_steps(tmp_path, phase):
    weights = read_weights(shipped_weights("apf-maddpg"), [KIND])
    explorer = Explorer(weights, RECIPES["apf-maddpg"], 0.0, np.random.default_rng(0))
    fly(mission_of(tmp_path, FLIGHTS, **FLAT), explorer, False, ending_in(phase, explorer.watch))
    steps = explorer.finish().steps
    learnt = steps[steps["leads_on"]]["slots"][:, 0]
    assert len(learnt) == LAST_STEP - (not is_outcome(phase))
    assert learnt[-1]["is_last"] == is_outcome(phase)
    assert (learnt[-1]["reward"] < -100) == is_crash(phase)


@every_ending
def test_the_environments(tmp_path, monkeypatch, phase):
    def advance(world):
        usual(world)
        if world.step == 1:
            end_all(world.fleet, phase)

    usual = World.advance
    monkeypatch.setattr(World, "advance", advance)
    env = FleetEnv(suite=write_scenario(tmp_path, FLIGHTS))
    env.reset(seed=0)
    _, rewards, terminated, truncated, _ = env.step({})
    assert (terminated["u0"], truncated["u0"]) == (is_outcome(phase), not is_outcome(phase))
    assert (rewards["u0"] < -9, env.agents) == (is_crash(phase), [])
