"""Delivery services: power against flight logs, batteries under stress, and the hubs' capacity."""

import csv
import json
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from benchmarks.cells import Row
from benchmarks.measurements import Measurements, cities
from uav_core.city.catalogue import load_city
from uav_core.mission.model import Mission, empty_mission
from uav_core.mission.places import PlaceError, locate, surface_height_m
from uav_core.mission.service import Service
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.scenario.loading import load_service
from uav_core.settings import Settings
from uav_core.vehicle.energy import SEA_LEVEL_KG_M3, phase_power_w
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import Grounding
from uav_core.vehicle.types import BUILT_IN_TYPES, VehicleType
from uav_sim.capacity.search import Rate, search
from uav_sim.capacity.trials import Study
from uav_sim.engine.direct import DirectEngine
from uav_sim.engine.slots import with_slots
from uav_sim.workers.base import in_order
from uav_sim.workers.cores import on_cores

_LOGS = {"takeoff": "climb_w", "cruise": "cruise_w", "landing": "descent_w"}
_FLIGHTS, _FLIGHTS_A_RUN = 10_000, 400
_DROPS, _REACH_M, _APART_M = 30, 900.0, 80.0
_LIMIT_S, _SEEDS = 60.0, range(4)


def power(_: Measurements) -> Iterator[Row]:
    folder = Path(os.environ.get("UAV_TEST_WORLD", ""), "energy")
    m100 = VehicleType(**BUILT_IN_TYPES["m100"])
    for log, phase in _LOGS.items() if folder.is_dir() else ():
        with (folder / f"m100_{log}.csv").open(encoding="utf-8") as file:
            logged = np.array([(own["payload"], own["y"]) for own in csv.DictReader(file)], float)
        row = {"Phase": phase.removesuffix("_w").capitalize()}
        for grams in np.unique(logged[:, 0]).tolist():
            logged_w = np.median(logged[logged[:, 0] == grams, 1])
            ours_w = phase_power_w(m100, grams / 1000, SEA_LEVEL_KG_M3)[phase]
            row[f"{grams:g} g"] = f"{ours_w:.0f} W ({logged_w:.0f}), {ours_w / logged_w - 1:+.1%}"
        yield row


def _spots(city: str, rng: Generator) -> list[list[float]]:
    """Draw places for pads around a city's middle, on the ground and on roofs."""
    mission = empty_mission(load_city(city), Settings().changed({"wind.gust_mps": 3}))
    spots_m: list[list[float]] = []
    middle_m = np.reshape(mission.spec.bounds_m, (2, 2)).mean(axis=0)
    while len(spots_m) < 2 + _DROPS:
        x, y = (middle_m + rng.uniform(-_REACH_M, _REACH_M, 2)).round().tolist()
        if all(np.hypot(x - a, y - b) > _APART_M for a, b in spots_m):
            with suppress(PlaceError):
                z_m = surface_height_m(mission, x, y)
                place = locate(mission, (x, y, z_m), "pad", None)
                spots_m += [[x, y]] * (z_m < 40 and place.column_m < 15)
    return spots_m


def _two_hubs(city: str, rng: Generator, **orders: Any) -> dict[str, Any]:
    first, second, *drops = _spots(city, rng)
    demand = {"from": ["a", "b"], "to": drops, "return_after_s": 30, **orders}
    return {"city": city, "vertiports": {"a": first, "b": second}, "demand": [demand]}


def _loaded(scenario: dict[str, Any]) -> tuple[Mission, Service]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "service.yaml")).write_text(json.dumps(scenario), encoding="utf-8")
        mission, service = load_service(path)
    return mission.but(controller=DEFAULT_CONTROLLER), service


def _stressed(_: None, job: tuple[str, int]) -> tuple[Counter[str], float]:
    """Fly a busy half hour in wind, with surprise closures and batteries that barely suffice."""
    (city, seed), rng = job, np.random.default_rng([18, job[1]])
    orders = {"per_hour": _FLIGHTS_A_RUN, "minutes": 30, "payload_kg": 0.5}
    scenario = _two_hubs(city, rng, vehicle=["light", "heavy"], **orders)
    drops_m, changes = np.array(scenario["demand"][0]["to"]), []
    for number, at_s in enumerate(rng.uniform(0, 1800, 4).round().tolist()):
        centre_m = drops_m[rng.choice(_DROPS, 2)].mean(axis=0).round().tolist()
        zone = {"name": f"z{number}", "center": centre_m, "radius_m": rng.uniform(50, 200)}
        changes += [{"at_s": at_s, "close": zone}, {"at_s": at_s + 300, "open": zone["name"]}]
    wind = {"speed_mps": rng.uniform(4, 9), "from_deg": rng.uniform(0, 360), "gust_mps": 3}
    vehicles = {
        "light": {"type": "m100", "max_speed_mps": 15, "battery_wh": 70},
        "heavy": {"type": "m350", "battery_wh": 70},
    }
    scenario |= {"seed": seed, "wind": wind, "vehicles": vehicles, "changes": changes}
    mission, routes = with_slots(_loaded(scenario | {"plan_departures": bool(seed % 2)})[0])
    uavs = DirectEngine(mission).fly(mission.spec.episodes, routes).fleet.uavs
    is_forbidden = np.isin(
        uavs["grounding"], (Grounding.WIND, Grounding.ENERGY, Grounding.OUTBOUND)
    )
    outcomes = Counter(Phase(phase).name.lower() for phase in uavs["phase"][~is_forbidden])
    flown = uavs[uavs["used_wh"] > 0]
    least_s = 3600 * (flown["charge_wh"] - flown["used_wh"]) / flown["power"]["cruise_w"]
    return outcomes + Counter(forbidden=int(is_forbidden.sum())), float(least_s.min())


def batteries(measured: Measurements) -> Iterator[Row]:
    runs = 1 if measured.most_episodes else _FLIGHTS // _FLIGHTS_A_RUN // len(cities()) + 1
    for index, (name, city) in enumerate(cities().items()):
        with on_cores(runs, None) as pool:
            jobs = [(city, 100 * index + run) for run in range(runs)]
            counts, least_s = zip(*in_order(pool, _stressed, jobs), strict=True)
        outcomes = sum(counts, Counter[str]())
        allowed = outcomes.total() - outcomes["forbidden"]
        yield {
            "City": name,
            "Flights": f"{outcomes.total():,}",
            "Grounded by wind or battery": f"{outcomes.pop('forbidden', 0):,}",
            "Of the rest, arrived": f"{outcomes.pop('arrived', 0) / allowed:.1%}",
            "Ran out": str(outcomes.pop("out_of_energy", 0)),
            "Other endings": ", ".join(f"{n} {own}" for own, n in outcomes.most_common()) or "none",
            "Least flying left (s)": f"{min(least_s):.0f}",
        }


def hubs(measured: Measurements) -> Iterator[Row]:
    seeds, minutes = (range(1), 5) if measured.most_episodes else (_SEEDS, 60)
    for label, vehicle, wind_mps in (("Default", "", 0), ("`m100`, 8 m/s of wind", "m100", 8)):
        orders = {"per_hour": 240, "minutes": minutes} | ({"vehicle": vehicle} if vehicle else {})
        scenario = _two_hubs("astana", np.random.default_rng(18), **orders)
        for is_planned in (False, True):
            scenario |= {"wind": {"speed_mps": wind_mps}, "plan_departures": is_planned}
            study = Study(*_loaded(scenario), _LIMIT_S)
            with on_cores(len(seeds), study) as pool:
                rates = search(study, pool, seeds, lambda _: None)
            best = [rate for rate in rates if rate.is_carried(_LIMIT_S)][-1]
            yield {
                "Vehicle": label,
                "Planned": "yes" if is_planned else "no",
                "Orders an hour": f"{best.per_hour:g}",
                "Mean delay there (s)": f"{best.delay_s.value:.0f}",
                "At twice that, longest urgent wait (s)": _urgent_wait(scenario, best, seeds),
            }


def _urgent_wait(scenario: dict[str, Any], capacity: Rate, seeds: range) -> str:
    """Add ten urgent orders an hour to twice the capacity, and return their longest wait."""
    usual = scenario["demand"][0] | {"per_hour": 2 * capacity.per_hour}
    demand = [usual, usual | {"per_hour": 10, "priority": 1}]
    study = Study(*_loaded(scenario | {"demand": demand}), np.inf)
    with on_cores(2, study) as pool:
        trials = in_order(pool, Study.fly, [(study.service.per_hour, seed) for seed in seeds[:2]])
    return f"{np.fmax.reduce([trial.urgent_wait_s for trial in trials]):.1f}"
