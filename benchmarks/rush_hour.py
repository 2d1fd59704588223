"""The traffic suite over the whole of Astana, with the time and memory that it takes."""

import multiprocessing
import resource
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor

from benchmarks.cells import Row, figures
from benchmarks.measurements import Measurements, real_maps
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.scenario.overrides import Overrides
from uav_sim.analysis.scores import score_episodes
from uav_sim.engine.direct import DirectEngine
from uav_sim.engine.slots import with_slots
from uav_sim.suites.catalogue import DISTURBED
from uav_sim.suites.choosing import choose
from uav_sim.suites.tasks import TaskSource

_CITY = "astana_whole.geojson"


def _flights(city: str, case_name: str, changes: Mapping[str, float]) -> list[Row]:
    """Fly one draw with and without planned departures; under disturbance, only with."""
    began_s = time.process_time()
    base, (case,) = choose(
        "traffic", city, [case_name], Overrides.of({**changes, "departures.enabled": 0})
    )
    tasks, rows = TaskSource(base, 0, "test").draw(case, [0]), []
    drawing_s = time.process_time() - began_s
    for is_planned in (1,) if changes else (0, 1):
        began_s = time.process_time()
        settings = base.settings.changed({"departures.enabled": is_planned})
        mission = tasks.mission.but(settings=settings, controller=DEFAULT_CONTROLLER)
        mission, routes = with_slots(mission, tasks.planner, tasks.routes)
        totals = DirectEngine(mission, tasks.planner).fly(mission.spec.episodes, routes)
        took_s, scores = (
            drawing_s + time.process_time() - began_s,
            score_episodes(totals, tasks.alone_steps),
        )
        rows.append(
            {
                "Case": case_name + ", disturbed" * bool(changes),
                "Planned": "yes" if is_planned else "no",
            }
            | {"Most airborne": f"{scores['most_airborne'][0]:,.0f}"}
            | figures(scores, ["uav_success", "min_separation_m"])
            | {"Shielded steps": f"{totals.per_flight['shielded_steps'].sum():,}"}
            | figures(scores, ["departure_delay_s", "long_delay_s"])
            | {"Times real time": f"{totals.fleet.time_s / took_s:.1f}"}
            | {"Memory (GB)": f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f}"}
        )
    return rows


def traffic(measured: Measurements) -> Iterator[Row]:
    if _CITY not in real_maps():
        return
    runs = [("hour", {}), ("hour", DISTURBED), ("wave", {})]
    with ProcessPoolExecutor(
        2, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for future in [pool.submit(_flights, str(real_maps()[_CITY]), *run) for run in runs]:
            yield from future.result()
