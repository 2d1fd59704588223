"""Writing a run's folder from its bag."""

from pathlib import Path
from typing import Any

import numpy as np
import orjson

from uav_core.arrays import Floats
from uav_core.bag_reader import Bag
from uav_core.fleet import Fleet
from uav_core.views import whole_path_m
from uav_sim.output import write_settings
from uav_sim.report.events import Events
from uav_sim.report.figures import colour, data_uri
from uav_sim.report.history import ESTIMATE_RANGE_M, History
from uav_sim.report.pages import write_page
from uav_sim.report.replay import Replay, replays
from uav_sim.report.results import Results
from uav_sim.report.run_figures import route_map, time_plots
from uav_sim.report.tables import write_csv, write_json
from uav_sim.report.trajectories import TrajectoryWriter


def write_results(folder: Path) -> Results:
    """Fill a folder that holds the bag of one episode."""
    return write_episode(next(replays(Bag(folder))), folder)


def write_episode(replay: Replay, folder: Path) -> Results:
    fleet, mission = replay.fleet, replay.fleet.mission
    history, events = History(fleet), Events()
    with (folder / "trajectories.csv").open("w", encoding="utf-8", newline="") as file:
        trajectories = TrajectoryWriter(file, fleet)
        for step in replay:
            rows = fleet.present_rows()
            trajectories.add(rows)
            history.add(rows)
            events.add(step)
        trajectories.flush()
    results, tracks = Results(replay, history.estimate_distances_m, folder), history.tracks()
    mission.but(episodes=(replay.episode,)).save(folder)
    write_settings(folder, mission.settings, replay.episode.seed)
    write_csv(folder / "flights.csv", results.table())
    (folder / "routes.geojson").write_bytes(orjson.dumps(_routes_geojson(fleet, tracks)))
    write_page(
        folder,
        "run.html",
        spec=mission.spec,
        seed=replay.episode.seed,
        credit=mission.city.credit,
        results=results,
        colour=colour,
        route_map=data_uri(route_map(fleet, tracks)),
        time_plots=data_uri(time_plots(fleet, history, tracks)),
        events=events.finish(),
        event_counts=events.counts,
        estimate_range_m=ESTIMATE_RANGE_M,
    )
    write_json(folder / "result.json", results.document())  # last, as the sign that all is there
    return results


def _routes_geojson(fleet: Fleet, tracks: list[Floats]) -> dict[str, Any]:
    mission, flights = fleet.mission, fleet.episodes[0].flights

    def feature(points_m: Floats, row: int, **properties: Any) -> dict[str, Any]:
        degrees = mission.city.frame.to_globe(points_m[:, :2]).round(7)
        coordinates = np.column_stack([degrees, points_m[:, 2].round(2)]).tolist()
        return {
            "type": "Feature",
            "properties": {"id": flights[row].id, **properties},
            "geometry": {"type": "LineString", "coordinates": coordinates},
        }

    planned = [
        feature(whole_path_m(mission, key, route), key[1], kind="planned", revision=key[2])
        for key, route in sorted(fleet.routes.routes.items())
        if len(route.points_m)
    ]
    flown = [feature(t[:, 1:], row, kind="flown") for row, t in enumerate(tracks) if len(t) > 1]
    return {"type": "FeatureCollection", "features": planned + flown}
