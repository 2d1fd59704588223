"""Writing a run's folder from its bag."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from uav_core.arrays import Floats
from uav_core.bag.reader import Bag, Step
from uav_core.fleet.model import Fleet
from uav_core.messages.standard import whole_path_m
from uav_core.support.disk import Writing, rescue_advice, write_file
from uav_sim.analysis.paths import named_heights_m
from uav_sim.analysis.playback import Playback, playbacks
from uav_sim.report.figures import data_uri, panel_type
from uav_sim.report.history import ESTIMATE_RANGE_M
from uav_sim.report.operations import PUNCTUAL_S, Operations
from uav_sim.report.pages import PAGE_FILE, as_json, packed
from uav_sim.report.places import place_name
from uav_sim.report.replay_page import ReplayPage
from uav_sim.report.results import Results
from uav_sim.report.run_figures import route_map, traffic_map
from uav_sim.report.sampling import Trajectories, sampled_rows
from uav_sim.report.tables import write_csv, write_json
from uav_sim.report.traffic import traffic_of
from uav_sim.report.trajectories import WRITERS
from uav_sim.report.views_bag import VIEWS_FOLDER, ViewsWriter
from uav_sim.report.wording import duration_words
from uav_sim.support.output import write_settings


def write_results(folder: Path, trajectories: Trajectories | None = None) -> Results:
    """Write the tables, report and result.json into a folder that holds one episode's bag."""
    bag = Bag(folder)
    with Writing(folder, rescue_advice(bag.path)):
        return write_episode(next(playbacks(bag)), folder, trajectories or Trajectories())


def write_episode(
    playback: Playback, folder: Path, trajectories: Trajectories, with_views: bool = False
) -> Results:
    """Replay an episode and write its files. `with_views` adds a bag for RViz or Foxglove."""
    fleet, mission = playback.fleet, playback.fleet.mission
    stride, listeners = trajectories.stride(fleet), []
    with ExitStack() as files:
        if trajectories.format in WRITERS:
            listeners.append(_table_writer(files, folder, trajectories.format, fleet, stride))
        if with_views:
            listeners.append(files.enter_context(ViewsWriter(folder / VIEWS_FOLDER, fleet)).add)
        page = ReplayPage(playback, listeners)
    results = page.results
    if stride > 1 and trajectories.every_s is None and trajectories.format in WRITERS:
        results.notes.append(
            f"The run is so large that trajectories.{trajectories.format} has a row every "
            f"{stride * mission.settings.world.step_s:g} s. The bag has every step: for those, "
            "report it with --every-s 0, best with --trajectories parquet."
        )
    mission.but(episodes=(playback.episode,)).save(folder)
    write_settings(folder, mission.settings, playback.episode.seed)
    write_csv(folder / "flights.csv", results.table())
    write_file(folder / "routes.geojson", as_json(_routes_geojson(fleet, page.tracks)))
    page.write(folder / PAGE_FILE, "run.html", mission.spec.title, **_run_values(page, fleet))
    write_json(folder / "result.json", results.document())  # last, as the sign that all is there
    return results


def _table_writer(
    files: ExitStack, folder: Path, suffix: str, fleet: Fleet, stride: int
) -> Callable[[Step], None]:
    """Open the tables of trajectories and of any intruders, and return what adds a step to them."""
    uavs = files.enter_context(WRITERS[suffix](folder / f"trajectories.{suffix}", fleet))
    intruders = None
    if len(fleet.intruders):
        intruders = files.enter_context(WRITERS[suffix](folder / f"intruders.{suffix}", fleet))

    def add(step: Step) -> None:
        uavs.add(fleet.uavs, sampled_rows(fleet, stride))
        if intruders and step.state.step % stride == 0:
            airborne = fleet.intruders.airborne
            intruders.add(airborne, np.arange(len(airborne)))

    return add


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
        listed = {name: own.round(2) for name, own in heights_m.items()}
        return {
            "type": "Feature",
            "properties": {"id": episode.flights[row].id, **properties, **listed},
            "geometry": {"type": "LineString", "coordinates": degrees},
        }

    planned = [
        feature(whole_path_m(episode, key, route), key[1], kind="planned", revision=key[2])
        for key, route in sorted(fleet.routes.routes.items())
        if len(route.points_m)
    ]
    flown = [feature(t[:, 1:], row, kind="flown") for row, t in enumerate(tracks) if len(t) > 1]
    return {"type": "FeatureCollection", "features": planned + flown}
