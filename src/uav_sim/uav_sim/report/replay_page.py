"""The HTML page of one episode, with the data of its 3D replay for `templates/player.js`."""

import base64
import gzip
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import shapely

from uav_core.arrays import Floats
from uav_core.bag.reader import Step
from uav_core.city.model import City
from uav_core.fleet.model import Fleet
from uav_core.messages.standard import whole_path_m
from uav_sim.analysis.paths import intruder_samples, with_agl
from uav_sim.analysis.playback import Playback
from uav_sim.report.events import Event, Events, change_events
from uav_sim.report.figures import data_uri
from uav_sim.report.ground_map import ground_texture
from uav_sim.report.history import History
from uav_sim.report.pages import write_page
from uav_sim.report.results import Results
from uav_sim.report.run_figures import time_plots
from uav_sim.views.colours import CAUTION, COLOURS, DANGER, INTRUDER
from uav_sim.views.scenery import Layer, Scenery, scenery
from uav_sim.views.triangles import Prisms

_STRAIGHT_M = 0.005  # a sample this near the line between its neighbours adds nothing
_MOST_GROUND_CELLS, _MOST_CORNERS = 320, 500_000
_MODULES = {"three": "three.module.min.js", "orbit": "OrbitControls.js"}


class ReplayPage:
    """An episode's results, tracks and events, from which its HTML page is written."""

    def __init__(
        self, playback: Playback, listeners: Sequence[Callable[[Step], None]] = ()
    ) -> None:
        """Replay the whole episode, and call each listener at every step."""
        self._playback, self._history, self._events = playback, History(playback.fleet), Events()
        for step in playback:
            self._history.add(playback.fleet.present_rows())
            for listen in (self._events.add, *listeners):
                listen(step)
        self.tracks = self._history.tracks()
        self.results = Results(playback, self._history)

    def write(self, path: Path, template: str, title: str, **values: Any) -> None:
        """Write the page from `replay.html`, or from a template that extends it with `values`."""
        fleet = self._playback.fleet
        write_page(
            path,
            template,
            title=title,
            spec=fleet.mission.spec,
            seed=self._playback.episode.seed,
            credit=fleet.mission.city.credit,
            results=self.results,
            player=_player(fleet, self._history, self.tracks, self._events.finish()),
            event_counts=self._events.counts,
            **values,
        )


def _player(
    fleet: Fleet, history: History, tracks: list[Floats], events: list[Event]
) -> dict[str, Any]:
    """Return the values of the template `player.html`."""
    mission, episode, city = fleet.mission, fleet.episodes[0], fleet.mission.city
    around = scenery(fleet, fleet.all_zones, _MOST_GROUND_CELLS, _MOST_CORNERS)
    figure = time_plots(fleet, history, tracks)
    plots, axes = data_uri(figure), figure.axes[0]  # drawing it settles where its axes lie
    scene = {
        "layers": list(map(_layer, around.layers)),
        "ground": _ground(city, around),
        "origin_amsl_m": city.origin_amsl_m,
        "flights": [
            {"id": flight.id, "track": _flat(_thinned(with_agl(city, track)))}
            for flight, track in zip(episode.flights, tracks, strict=True)
        ]
        + [
            {
                "id": f"{own.id} (intruder)",
                "track": _flat(intruder_samples(city, own)),
                "ink": INTRUDER,
            }
            for own in episode.intruders
        ],
        "routes": [
            {"uav": key[1], "points": _flat(whole_path_m(episode, key, route))}
            for key, route in sorted(fleet.routes.routes.items())
        ],
        "times": _flat(np.array(history.times_s)),
        "separations": _flat(np.array(history.separations_m)),
        "limits": mission.settings.separation.model_dump(),
        "colours": {"uavs": COLOURS, "soft": CAUTION, "hard": DANGER},
        "plot": {"x": axes.get_position().intervalx.tolist(), "t": np.array(axes.get_xlim())},
    }
    packed = gzip.compress(orjson.dumps(scene, option=orjson.OPT_SERIALIZE_NUMPY), 6, mtime=0)
    return {
        "scene": base64.b64encode(packed).decode(),
        "modules": _modules(),
        "plots": plots,
        "layers": around.layers,
        "flights": episode.flights,
        "name_of": fleet.name_of,
        "events": sorted([*events, *change_events(fleet)], key=lambda event: event.worst_step),
        "settings": mission.settings,
    }


@cache
def _modules() -> dict[str, str]:
    files = {name: Path(__file__).parent / "three" / file for name, file in _MODULES.items()}
    return {
        name: "data:text/javascript;base64," + base64.b64encode(file.read_bytes()).decode()
        for name, file in files.items()
    }


def _flat(values: Floats) -> Floats:
    return np.ascontiguousarray(values.round(2)).ravel()


def _layer(layer: Layer) -> dict[str, Any]:
    shapes = {"triangles": _flat(layer.triangles_m.round()), "lines": _flat(layer.lines_m)}
    return {
        "colour": layer.colour,
        "opacity": layer.opacity,
        "prisms": _rings(layer.prisms),
    } | shapes


def _ground(city: City, around: Scenery) -> dict[str, Any]:
    """Return the ground's grid from the south-west, and its picture if it has anything to show."""
    texture = ground_texture(city, around.bounds_m) if city.terrain or city.landmarks else b""
    decimetres = np.rint(10 * around.relief.z_m).astype(int).ravel()
    return {
        "bounds": around.bounds_m,
        "columns": len(around.relief.east_m),
        "rises": np.diff(decimetres, prepend=0),  # they pack better than the heights
        "texture": base64.b64encode(texture).decode(),
    }


def _rings(prisms: Prisms) -> list[list[Any]]:
    """Return each prism as its base, its top, its shell and its holes."""
    rings, owners = shapely.get_rings(prisms.polygons_m, return_index=True)
    corners_m, ring_of = shapely.get_coordinates(rings, return_index=True)
    listed = prisms.spans_m.round(2).tolist()
    cuts = np.flatnonzero(np.diff(ring_of)) + 1
    for owner, ring_m in zip(owners, np.split(corners_m, cuts), strict=False):
        listed[owner].append(_flat(ring_m[:-1]))
    return listed


def _thinned(track: Floats) -> Floats:
    is_kept = np.ones(len(track), bool)
    is_kept[1:-1] = np.abs(np.diff(track, 2, axis=0)).max(axis=1) > 2 * _STRAIGHT_M
    return track[is_kept]
