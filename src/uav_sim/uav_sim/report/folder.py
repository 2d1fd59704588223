"""Writing a run's folder from its bag."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import orjson

from uav_core.arrays import Floats, Records
from uav_core.bag.reader import Bag, Step
from uav_core.fleet.model import Fleet
from uav_core.messages.standard import whole_path_m
from uav_core.support.disk import Writing, rescue_advice, write_file
from uav_sim.analysis.paths import named_heights_m
from uav_sim.analysis.playback import Playback, playbacks
from uav_sim.report.figures import data_uri, panel_type
from uav_sim.report.history import ESTIMATE_RANGE_M
from uav_sim.report.operations import PUNCTUAL_S, Operations
from uav_sim.report.pages import PAGE_FILE, packed
from uav_sim.report.places import place_name
from uav_sim.report.replay_page import ReplayPage
from uav_sim.report.results import Results
from uav_sim.report.run_figures import route_map, traffic_map
from uav_sim.report.tables import TrajectoryWriter, open_table, write_csv, write_json
from uav_sim.report.traffic import traffic_of
from uav_sim.report.views_bag import VIEWS_FOLDER, ViewsWriter
from uav_sim.report.wording import duration_words
from uav_sim.support.output import write_settings


def write_results(folder: Path) -> Results:
    """Write the tables, report and result.json into a folder that holds one episode's bag."""
    bag = Bag(folder)
    with Writing(folder, rescue_advice(bag.path)):
        return write_episode(next(playbacks(bag)), folder)


def write_episode(playback: Playback, folder: Path, with_views: bool = False) -> Results:
    """Replay an episode and write its files. `with_views` adds a bag for RViz or Foxglove."""
    fleet, mission = playback.fleet, playback.fleet.mission
    with ExitStack() as files:

        def table(name: str, listed: Callable[[], Records]) -> Callable[[Step], None]:
            file = files.enter_context(open_table(folder / name))
            writer = TrajectoryWriter(file, fleet)
            files.callback(writer.flush)
            return lambda _: writer.add(listed())

        listeners = [table("trajectories.csv", lambda: fleet.uavs[fleet.present_rows()])]
        if len(fleet.intruders):
            listeners.append(table("intruders.csv", lambda: fleet.intruders.airborne))
        if with_views:
            listeners.append(files.enter_context(ViewsWriter(folder / VIEWS_FOLDER, fleet)).add)
        page = ReplayPage(playback, listeners)
    results = page.results
    mission.but(episodes=(playback.episode,)).save(folder)
    write_settings(folder, mission.settings, playback.episode.seed)
    write_csv(folder / "flights.csv", results.table())
    write_file(folder / "routes.geojson", orjson.dumps(_routes_geojson(fleet, page.tracks)))
    page.write(folder / PAGE_FILE, "run.html", mission.spec.title, **_run_values(page, fleet))
    write_json(folder / "result.json", results.document())  # last, as the sign that all is there
    return results


def _run_values(page: ReplayPage, fleet: Fleet) -> dict[str, Any]:
    """Return the values that `run.html` needs besides those of a replay."""
    mission, episode, tracks = fleet.mission, fleet.episodes[0], page.tracks
    operations = Operations(page.results.flights)
    traffic = traffic_of(tracks, mission.settings.separation.hard_m)
    busiest = traffic and place_name(mission.city, episode, traffic.busiest_m, 2 * traffic.cell_m)
    with panel_type():
        return {
            "operations": operations,
            "flights": packed(operations.table(episode)),
            "traffic": traffic,
            "busiest": busiest,
            "traffic_map": traffic and data_uri(traffic_map(fleet, tracks, traffic)),
            "route_map": data_uri(route_map(fleet, tracks)),
            "duration": duration_words,
            "punctual_s": PUNCTUAL_S,
            "estimate_range_m": ESTIMATE_RANGE_M,
        }


def _routes_geojson(fleet: Fleet, tracks: list[Floats]) -> dict[str, Any]:
    mission, episode = fleet.mission, fleet.episodes[0]

    def feature(points_m: Floats, row: int, **properties: Any) -> dict[str, Any]:
        degrees = mission.city.frame.to_globe(points_m[:, :2]).round(7)
        # RFC 7946's third coordinate is above the ellipsoid, and none of our heights is.
        heights_m = {"z_m": points_m[:, 2], **named_heights_m(mission.city, points_m)}
        listed = {name: own.round(2).tolist() for name, own in heights_m.items()}
        return {
            "type": "Feature",
            "properties": {"id": episode.flights[row].id, **properties, **listed},
            "geometry": {"type": "LineString", "coordinates": degrees.tolist()},
        }

    planned = [
        feature(whole_path_m(episode, key, route), key[1], kind="planned", revision=key[2])
        for key, route in sorted(fleet.routes.routes.items())
        if len(route.points_m)
    ]
    flown = [feature(t[:, 1:], row, kind="flown") for row, t in enumerate(tracks) if len(t) > 1]
    return {"type": "FeatureCollection", "features": planned + flown}
