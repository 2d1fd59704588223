"""The shield on the steepest slopes and at the wires, under controllers that try to crash."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import shapely

from benchmarks.hostile import UNCOORDINATED
from benchmarks.measurements import Measurements
from uav_core.arrays import Floats
from uav_core.city.catalogue import load_city
from uav_core.city.model import WIRE, City
from uav_core.city.mosaic import with_terrain
from uav_core.city.sources.dem import open_tiles
from uav_core.clearance import over_ground
from uav_core.mission.flights import Episode, Flight, Place
from uav_core.mission.model import Mission, empty_mission
from uav_core.mission.places import PlaceError, locate
from uav_core.scenario.sheets import Row
from uav_core.settings import Settings
from uav_core.vehicle.phases import CRASHED, Phase
from uav_planner.planner import Planner
from uav_planner.requests import first_routes
from uav_shield.hostile import HOSTILE
from uav_sim.engine.direct import DirectEngine
from uav_sim.suites.catalogue import DISTURBED
from uav_sim.world.world import World

_UAV_STEPS = 5_000_000  # for calm air, and as many again under disturbance
_BATCH_EPISODES, _FLEET, _EPISODE_STEPS = 60, 8, 500
_AROUND_M = 100.0


def _hilly_city() -> tuple[str, City]:
    """Return Andorra from the folder in UAV_TEST_WORLD, or else the bundled valley."""
    if not os.environ.get("UAV_TEST_WORLD"):
        return "valley", load_city("valley")
    folder = Path(os.environ["UAV_TEST_WORLD"])
    city = load_city(str(folder / "obstacles/andorra.osm.pbf"))
    return "Andorra", with_terrain(city, open_tiles([folder / "terrain/N42E001.hgt.zip"], None))[0]


def _spots_m(city: City) -> list[Floats]:
    """Return the (n, 2) points of the steepest thousandth of the ground, and those of the wires."""
    ground = city.height_map
    slopes = np.hypot(*np.gradient(ground.z_m))
    cells = np.argwhere(slopes > np.quantile(slopes, 0.999))
    wires = city.outlines_m[[city.kind(index) == WIRE for index in range(len(city))]]
    steep_m = (ground.west_m, ground.south_m) + ground.cell_m * cells
    return [steep_m, shapely.get_coordinates(shapely.centroid(wires))]


def _episode(mission: Mission, spots_m: Floats, number: int, rng: np.random.Generator) -> Episode:
    """Draw UAVs in the air around one spot. Each is to fly to the next one's start."""
    places: list[Place] = []
    while len(places) < _FLEET:
        places, centre_m = [], spots_m[rng.integers(len(spots_m))]
        for x, y, height_m in rng.uniform(
            (-_AROUND_M, -_AROUND_M, 15), (_AROUND_M, _AROUND_M, 115), (4 * _FLEET, 3)
        ):
            point_m = over_ground(mission.space, (centre_m[0] + x, centre_m[1] + y, height_m))
            with suppress(PlaceError):
                places.append(locate(mission, point_m, show=None))
    flights = (
        Flight(id=f"u{n}", start=places[n], goal=places[n - 1], max_speed_mps=25)
        for n in range(_FLEET)
    )
    return Episode(number=number, seed=number, flights=tuple(flights))


def hostile_hills(measured: Measurements) -> Iterator[Row]:
    name, city = _hilly_city()
    spots_m = _spots_m(city)
    for air, changes in (("Calm", {}), ("Disturbed", {**DISTURBED, "actual.aimed": 1})):
        changes |= {"world.max_steps": _EPISODE_STEPS, **UNCOORDINATED}
        mission = empty_mission(city, Settings().changed(changes))
        planner, steps, lost, span_m = Planner(mission), 0, np.zeros(2, int), [np.inf, -np.inf]

        def watch(world: World, span_m: list[float] = span_m) -> None:
            uavs = world.fleet.uavs
            points_m = uavs["position_m"][uavs["phase"] == Phase.CRUISING]
            heights_m = points_m[:, 2] - city.ground_z_m(points_m)
            span_m[:] = heights_m.min(initial=span_m[0]), heights_m.max(initial=span_m[1])

        for batch in count():
            rng = np.random.default_rng(batch)
            episodes = [_episode(mission, spots_m[n % 2], n, rng) for n in range(_BATCH_EPISODES)]
            routes = first_routes(planner, episodes)
            for controller in HOSTILE:
                shielded, bare = (
                    DirectEngine(mission.but(controller=controller, shield=on), planner).fly(
                        episodes, routes, watch if on else None
                    )
                    for on in (True, False)
                )
                steps += int(shielded.per_flight["steps"].sum())
                lost += [CRASHED[own.fleet.uavs["phase"]].sum() for own in (shielded, bare)]
            if steps >= _UAV_STEPS or measured.most_episodes:
                break
        yield {
            "Place": name,
            "Air": air,
            "UAV-steps": f"{steps:,}",
            "Height above the ground (m)": "{:.2f} to {:.2f}".format(*span_m),
            "UAVs lost": str(lost[0]),
            "UAVs lost without the shield": f"{lost[1]:,}",
        }
