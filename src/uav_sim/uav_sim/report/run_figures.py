"""The pictures of one run."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from uav_core.arrays import Floats
from uav_core.fleet.model import Fleet
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import NEVER
from uav_sim.analysis.paths import agl_m
from uav_sim.report.figures import draw_separation, frame_separation, label, new_figure
from uav_sim.report.history import History
from uav_sim.report.maps import draw_city, draw_zones, frame_map
from uav_sim.views.colours import DANGER, INTRUDER, colour

_MOST_NAMED = 16
_MOST_VECTOR_TRACKS = 50
_MARKS = {
    "start": {"marker": "o", "color": "black", "markerfacecolor": "white", "markersize": 5},
    "goal": {"marker": "*", "color": "black", "markersize": 8},
    "vertiport": {"marker": "s", "color": "black", "markerfacecolor": "white", "markersize": 7},
    "failure": {"marker": "X", "color": DANGER, "markersize": 11, "markeredgecolor": "white"},
}


def _draw_lines(axes: Axes, lines: list[Floats], owners: list[int], **style: object) -> None:
    is_crowded = len(lines) > _MOST_VECTOR_TRACKS
    colours, width = [colour(owner) for owner in owners], 0.7 if is_crowded else 1.6
    collection = LineCollection(lines, colors=colours, linewidths=width, rasterized=is_crowded)
    collection.set(**style)
    axes.add_collection(collection)


def route_map(fleet: Fleet, tracks: list[Floats]) -> Figure:
    """Return a map of the planned routes and flown tracks, over buildings and zones."""
    mission, flights, uavs = fleet.mission, fleet.episodes[0].flights, fleet.uavs
    figure = new_figure(10, 8.5)
    axes = figure.subplots()
    frame_map(axes, np.vstack([uavs["start_m"], uavs["goal_m"], *(t[:, 1:] for t in tracks)]))
    entries = [
        *draw_city(axes, mission.city, mission.settings.airspace.ceiling_m),
        *draw_zones(axes, fleet.all_zones),
        Line2D([], [], color="black", ls="--", lw=0.8, label="planned"),
        Line2D([], [], color="black", lw=1.6, label="flown"),
    ]
    routes = fleet.routes.routes
    planned = [route.points_m[:, :2] for route in routes.values()]
    _draw_lines(axes, planned, [key[1] for key in routes], linestyle="--", linewidth=0.6)
    _draw_lines(axes, [track[:, 1:3] for track in tracks], list(range(len(tracks))))

    dotted: dict[str, Any] = {"color": INTRUDER, "lw": 1.6, "ls": ":"}
    for intruder in fleet.episodes[0].intruders:
        axes.plot(*np.transpose(intruder.track)[1:3], scalex=False, scaley=False, **dotted)
    if fleet.episodes[0].intruders:
        entries.append(Line2D([], [], label="intruder", **dotted))

    ports = {p.vertiport: p.point_m for f in flights for p in (f.start, f.goal) if p.vertiport}
    has_failed = (uavs["phase"] != Phase.ARRIVED.value) & (uavs["ended_step"] != NEVER)
    has_failed &= uavs["phase"] != Phase.CANCELLED.value
    for name, points_m in {
        "start": [f.start.point_m for f in flights if not f.start.vertiport],
        "goal": [f.goal.point_m for f in flights if not f.goal.vertiport]
        + [change.goal.point_m for change in fleet.changes if change.goal and not change.start],
        "vertiport": list(ports.values()),
        "failure": uavs["position_m"][has_failed].tolist(),
    }.items():
        if points_m:
            east_m, north_m, _ = np.transpose(points_m)
            entries += axes.plot(east_m, north_m, ls="", label=name, **_MARKS[name])  # type: ignore[arg-type]
    names = [(name, point_m, "black") for name, point_m in ports.items()]
    if len(flights) <= _MOST_NAMED:
        names += [
            (flight.id, flight.start.point_m, colour(row))
            for row, flight in enumerate(flights)
            if not flight.start.vertiport
        ]
    for name, point_m, ink in names if len(names) <= 3 * _MOST_NAMED else ():
        text = axes.annotate(
            label(name), point_m[:2], (6, 6), textcoords="offset points", color=ink
        )
        text.set(path_effects=[withStroke(linewidth=3, foreground="white")], in_layout=False)
    figure.legend(handles=entries, loc="outside lower center", ncols=4, frameon=False)
    return figure


def time_plots(fleet: Fleet, history: History, tracks: list[Floats]) -> Figure:
    """Return plots of the least separation and of each UAV's height above the ground, over time."""
    figure, settings = new_figure(14, 3.4), fleet.mission.settings
    above, below = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    draw_separation(above, history.times_s, history.separations_m, color=colour(0), lw=1.2)
    frame_separation(above, settings)
    above.set_xlabel("")
    above.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)
    heights = [np.column_stack([t[:, 0], agl_m(fleet.mission.city, t[:, 1:])]) for t in tracks]
    _draw_lines(below, heights, list(range(len(tracks))))
    below.autoscale()
    below.set_xlim(0, max(fleet.time_s, settings.world.step_s))
    below.set(xlabel="time (s)", ylabel="above ground (m)", ylim=(0, None))
    return figure
