"""The rows that fly on the direct engine."""

import hashlib
import math
import pickle
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed import work
from benchmarks.speed.contest import NotMeasuredError, Row, Side
from benchmarks.speed.side import Lap, Run, timed
from uav_core.city.frame import Frame
from uav_core.city.model import City
from uav_core.fleet.model import Fleet
from uav_core.mission.flights import Episode, Flight, Place
from uav_core.mission.model import Mission, empty_mission
from uav_core.numeric.vectors import as_vec
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.settings import Settings
from uav_core.vehicle.phases import Phase
from uav_planner.planner import Planner
from uav_planner.requests import first_routes
from uav_residual_policy.policy import Policy
from uav_sim.engine.direct import DirectEngine, advance_and_track
from uav_sim.evaluation.runner import Chunk, Evaluation
from uav_sim.evaluation.store import Variant, scores_in
from uav_sim.suites.catalogue import SUITES
from uav_sim.suites.choosing import suite_mission
from uav_sim.suites.tasks import TaskSource
from uav_sim.suites.trips import NoPlaceError
from uav_sim.world.world import World

_TASKS_FILE = "tasks.pickle"
_EPISODES = 800
_SWARM, SWARM_SIDE_M, _SWARM_TRIP_M = 1000, 2000.0, 1000.0
_SEPARATION_SLACK_M = 0.5
_LEAST_PROGRESS = 0.85  # of flying straight at top speed


def _stress_mission(folder: Path) -> Mission:
    return suite_mission(work.city_of(folder), Settings(), "stress")


def _draw_head_on(folder: Path, city: str, episodes: int) -> None:
    work.save_city(folder, city)
    try:
        tasks = TaskSource(_stress_mission(folder), 0, "validation").draw(
            SUITES["stress"][0], range(episodes)
        )
    except NoPlaceError as error:
        raise NotMeasuredError(str(error)) from error
    (folder / _TASKS_FILE).write_bytes(pickle.dumps((tasks.mission.spec.episodes, tasks.routes)))


def closed_loop(folder: Path, setting: str) -> Run:
    """Only the four stages are timed, unless the setting asks for the engine's scores too."""
    controller, _, is_scored = setting.partition(", ")
    mission = _stress_mission(folder).but(controller=controller)
    episodes, routes = pickle.loads((folder / _TASKS_FILE).read_bytes())
    planner, policy = Planner(mission), Policy(mission)
    fly = partial(DirectEngine(mission, planner).fly, episodes, routes)

    def fly_unscored(world: World) -> None:
        while not world.is_finished:
            policy.decide(advance_and_track(world, planner))

    scored = fly()

    def run(lap: int) -> Lap:
        if is_scored:
            seconds, totals = timed(fly)
            fleet = totals.fleet
        else:
            fleet = Fleet(mission, episodes)
            fleet.routes.add(routes)
            world = World(fleet)
            policy.decide(advance_and_track(world, planner))  # this first step loads the routes
            seconds = timed(partial(fly_unscored, world))[0]
        answer = {
            "is_as_scored": np.array_equal(
                fleet.uavs["position_m"], scored.fleet.uavs["position_m"]
            ),
            "arrived": float(np.mean(fleet.uavs["phase"] == Phase.ARRIVED)),
            "least_m": float(scored.least_separations_m.min()),
        }
        return Lap(seconds, int(scored.per_flight["steps"].sum()) - len(fleet.uavs), answer)

    return run


def _loop_fault(ours: list[Any], theirs: list[Any]) -> str:
    hard_m = Settings().separation.hard_m
    if not all(a["is_as_scored"] and a["arrived"] > 0.999 and a["least_m"] >= hard_m for a in ours):
        return "our UAVs did not all arrive apart"
    return work.way_fault(theirs)


def swarm_ends_m(count: int, rng: np.random.Generator) -> tuple[Any, Any]:
    """Return starts and goals. Starts are apart in plan, for a peer in 2D."""
    spots = int(SWARM_SIDE_M / 20.0)
    plan_m = np.column_stack(divmod(rng.choice(spots**2, count, replace=False), spots)) * 20.0
    plan_m += rng.uniform(-3, 3, (count, 2)) - SWARM_SIDE_M / 2
    bearings = rng.uniform(0, math.tau, count)
    ways_m = _SWARM_TRIP_M * np.column_stack([np.cos(bearings), np.sin(bearings)])
    starts_z_m, goals_z_m = rng.uniform(15, 115, (2, count))
    return np.column_stack([plan_m, starts_z_m]), np.column_stack([plan_m + ways_m, goals_z_m])


def open_air(starts_m: Any, goals_m: Any) -> Mission:
    settings = Settings().changed({"airspace.margin_m": np.abs(goals_m).max() + _SWARM_TRIP_M})
    flights = tuple(
        Flight(
            id=f"uav{number}",
            start=Place(point_m=as_vec(start_m)),
            goal=Place(point_m=as_vec(goal_m)),
            max_speed_mps=settings.vehicle.max_speed_mps,
        )
        for number, (start_m, goal_m) in enumerate(zip(starts_m, goals_m, strict=True))
    )
    return empty_mission(City.open_air(Frame(0, 0)), settings, episodes=(Episode(flights=flights),))


def _draw_swarm(folder: Path, city: str) -> None:
    (starts_m, goals_m), settings = swarm_ends_m(_SWARM, np.random.default_rng(0)), Settings()
    work.save(
        folder,
        starts_m=starts_m,
        goals_m=goals_m,
        step_s=settings.world.step_s,
        sensing_m=settings.world.sensing_m,
        horizon_s=settings.orca.horizon_s,
        radius_m=settings.separation.hard_m / 2,
        speed_mps=settings.vehicle.max_speed_mps,
    )


def avoidance(folder: Path, setting: str) -> Run:
    """Timed, as in the peer, from the wanted velocities on: neighbours, controller and shield."""
    given, (controller, _, shield) = work.load(folder), setting.partition(" + ")
    mission = open_air(given["starts_m"], given["goals_m"])
    mission = mission.but(controller=controller, shield=bool(shield))
    planner, policy = Planner(mission), Policy(mission)
    routes = first_routes(planner, mission.spec.episodes)

    def run(lap: int) -> Lap:
        fleet, seconds, tracks_m = Fleet(mission, mission.spec.episodes), 0.0, []
        fleet.routes.add(routes)
        world = World(fleet)
        for _ in range(work.SWARM_STEPS):
            seconds += timed(partial(policy.decide, advance_and_track(world, planner)))[0]
            tracks_m.append(fleet.uavs["position_m"].copy())
        return Lap(seconds, work.SWARM_STEPS, work.swarm_answer(given, np.array(tracks_m)))

    return run


def swarm_fault(ours: list[Any], theirs: list[Any]) -> str:
    settings = Settings()
    straight_m = work.SWARM_STEPS * settings.world.step_s * settings.vehicle.max_speed_mps
    for who, answers, slack_m in (("our", ours, 0.0), ("its", theirs, _SEPARATION_SLACK_M)):
        if (least_m := min(a["least_m"] for a in answers)) < settings.separation.hard_m - slack_m:
            return f"{who} UAVs came within {least_m:.1f} m"
        if min(answer["progress_m"] for answer in answers) < _LEAST_PROGRESS * straight_m:
            return f"{who} UAVs made too little way"
    return ""


def stress(folder: Path, setting: str) -> Run:
    """The whole suite, with the default controller. The first lap warms it, and so is short."""
    variants = [Variant(DEFAULT_CONTROLLER, shield) for shield in (False, True)]
    mission, short = _stress_mission(folder), [replace(c, episodes=4) for c in SUITES["stress"]]
    suites = iter([short])
    # Workers are forked anew for each lap, so only this process can keep the kernels loaded.
    Evaluation(mission, short, variants).fly_chunk(Chunk(short[0], range(short[0].episodes)))

    def run(lap: int) -> Lap:
        evaluation = Evaluation(mission, next(suites, SUITES["stress"]), variants)
        with scores_in(None, evaluation.keys) as scores:
            seconds = timed(partial(evaluation.run, scores))[0]
            blocks = (block.tobytes() for key in scores.keys for block in scores.blocks(key))
            digest = hashlib.sha256(b"".join(blocks))
        return Lap(seconds, sum(case.episodes for case in evaluation.cases), digest.hexdigest())

    return run


VMAS = [Side("VMAS", "peers.navigation:steps", f"{n} worlds") for n in (2048, 8192, 32768)]
_ORCAS = [
    Side(name, f"peers.orca:{function}", f"{neighbours} neighbours")
    for name, function in (("RVO2-3D", "in_space"), ("RVO2", "in_plane"))
    for neighbours in (2, 3, 5, 10)
]

CLOSED_LOOP = Row(
    "closed-loop",
    10,
    "UAV-steps",
    partial(_draw_head_on, episodes=_EPISODES),
    Side("direct engine", "flights:closed_loop", f"{DEFAULT_CONTROLLER}, scored"),
    VMAS,
    _loop_fault,
    also=[Side("direct engine", "flights:closed_loop", s) for s in ("teacher, scored", "teacher")],
)
AVOIDANCE = Row(
    "avoidance",
    0.6,
    "steps",
    _draw_swarm,
    Side("policy", "flights:avoidance", f"{DEFAULT_CONTROLLER} + shield"),
    _ORCAS,
    swarm_fault,
    also=[Side("policy", "flights:avoidance", s) for s in ("teacher + shield", "orca")],
)
TWO_CORES = Row(
    "two-cores",
    1.8,
    "episodes",
    partial(_draw_head_on, episodes=1),
    Side("two cores", "flights:stress", cores=2),
    [Side("one core", "flights:stress")],
    lambda ours, theirs: "" if ours == theirs else "the scores differ",
    laps=3,
)
