"""The pictures of one run."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from uav_core.arrays import Floats
from uav_core.fleet.model import Fleet
from uav_core.mission.routes import RouteKey
from uav_core.numeric.vectors import Vec
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import NEVER
from uav_sim.report.figures import PANEL_IN, add_shapes, label, new_figure, view_of
from uav_sim.report.maps import draw_city, draw_zones, frame_map, write_on_map
from uav_sim.report.places import vertiports_m
from uav_sim.report.traffic import Traffic
from uav_sim.report.zones import closures
from uav_sim.views.colours import DANGER, INTRUDER, colour

_HEAT = LinearSegmentedColormap.from_list("heat", ["#56B4E950", "#0072B2D0", "#2A0A5EFF"])
_MOST_NAMED = 16
_MOST_VECTOR_TRACKS = 50
_MARKS = {
    "start": {"marker": "o", "color": "black", "markerfacecolor": "white", "markersize": 3},
    "goal": {"marker": "*", "color": "black", "markersize": 5},
    "vertiport": {"marker": "s", "color": "black", "markerfacecolor": "white", "markersize": 4},
    "failure": {"marker": "X", "color": DANGER, "markersize": 8, "markeredgecolor": "white"},
}


def _draw_lines(axes: Axes, lines: list[Floats], owners: list[int], **style: object) -> None:
    is_crowded = len(lines) > _MOST_VECTOR_TRACKS
    colours, width = [colour(owner) for owner in owners], 0.4 if is_crowded else 1.2
    collection = LineCollection(lines, colors=colours, linewidths=width, rasterized=is_crowded)
    collection.set(**style)
    axes.add_collection(collection)


def route_map(fleet: Fleet, tracks: list[Floats]) -> Figure:
    """Return a map of the planned routes and flown tracks, over buildings and zones."""
    flights, uavs = fleet.episodes[0].flights, fleet.uavs
    figure, axes, entries = _base_map(fleet, tracks, 1.1)
    routes = {key: route for key, route in fleet.routes.routes.items() if len(route.points_m)}
    planned = [key for key in routes if key[2] == uavs["route_revision"][key[1]]]
    replaced = [key for key in routes if key[2] < uavs["route_revision"][key[1]]]
    styles: list[tuple[str, list[RouteKey], dict[str, Any]]] = [
        ("planned", planned, {"linestyle": "--", "linewidth": 0.6}),
        ("replaced route", replaced, {"linestyle": ":", "linewidth": 1.0, "color": "#666666"}),
    ]
    for name, keys, style in styles:
        if keys:
            lines = [routes[key].points_m[:, :2] for key in keys]
            _draw_lines(axes, lines, [key[1] for key in keys], **style)
            entries.append(Line2D([], [], label=name, **{"color": "black", **style}))
    _draw_lines(axes, [track[:, 1:3] for track in tracks], list(range(len(tracks))))
    entries.append(Line2D([], [], color="black", lw=1.2, label="flown"))

    dotted: dict[str, Any] = {"color": INTRUDER, "lw": 1.6, "ls": ":"}
    for intruder in fleet.episodes[0].intruders:
        axes.plot(*np.transpose(intruder.track)[1:3], scalex=False, scaley=False, **dotted)
    if fleet.episodes[0].intruders:
        entries.append(Line2D([], [], label="intruder", **dotted))

    has_failed = (uavs["phase"] != Phase.ARRIVED.value) & (uavs["ended_step"] != NEVER)
    has_failed &= uavs["phase"] != Phase.CANCELLED.value
    for name, points_m in {
        "start": [f.start.point_m for f in flights if not f.start.vertiport],
        "goal": [f.goal.point_m for f in flights if not f.goal.vertiport]
        + [change.goal.point_m for change in fleet.changes if change.goal and not change.start],
        "vertiport": list(vertiports_m(fleet.episodes[0]).values()),
        "failure": uavs["position_m"][has_failed].tolist(),
    }.items():
        if points_m:
            look: dict[str, Any] = {"ls": "", "label": name, **_MARKS[name]}
            if is_many := len(points_m) > _MOST_VECTOR_TRACKS:
                look |= {"markersize": look["markersize"] / 2, "markeredgewidth": 0.2}
            entries += axes.plot(*np.transpose(points_m)[:2], rasterized=is_many, **look)
    _name_vertiports(axes, fleet)
    for row, flight in enumerate(flights) if len(flights) <= _MOST_NAMED else ():
        if not flight.start.vertiport:
            _name(axes, flight.id, flight.start.point_m, colour(row))
    figure.legend(handles=entries, loc="outside lower center", ncols=2, frameon=False)
    return figure


def traffic_map(fleet: Fleet, tracks: list[Floats], traffic: Traffic) -> Figure:
    """Return a map of how many flights crossed each square, with the busiest one ringed."""
    figure, axes, _ = _base_map(fleet, tracks, 0.9)
    west, south, east, north = traffic.bounds_m
    heat = axes.imshow(
        np.ma.masked_equal(traffic.counts, 0),
        _HEAT,
        vmin=0,
        origin="lower",
        extent=(west, east, south, north),
        interpolation="nearest",
        zorder=1.5,
    )
    for ink, width in (("white", 3.0), ("black", 1.2)):
        axes.plot(*traffic.busiest_m, "o", ms=14, mfc="none", mec=ink, mew=width)
    _name_vertiports(axes, fleet)
    axes.set(xticks=[], yticks=[], xlabel="", ylabel="")
    name = f"flights over each square of {traffic.cell_m:.3g} m"
    ticks = MaxNLocator(5, integer=True)
    figure.colorbar(heat, label=name, location="bottom", aspect=40, pad=0.02, ticks=ticks)
    return figure


def _base_map(fleet: Fleet, tracks: list[Floats], aspect: float) -> tuple[Figure, Axes, list[Any]]:
    """Return a map of the city and its zones around the flights, and its legend's entries."""
    mission, uavs = fleet.mission, fleet.uavs
    figure = new_figure(PANEL_IN, aspect * PANEL_IN)
    axes = figure.subplots()
    frame_map(axes, np.vstack([uavs["start_m"], uavs["goal_m"], *(t[:, 1:] for t in tracks)]))
    axes.set_autoscale_on(False)
    entries = draw_city(axes, mission.city, mission.settings.airspace.ceiling_m, has_scale=False)
    add_shapes(axes, np.array([view_of(axes)]), color=("white", 0.45), zorder=1.2)  # a veil
    return figure, axes, [*entries, *draw_zones(axes, closures(fleet))]


def _name_vertiports(axes: Axes, fleet: Fleet) -> None:
    ports_m = vertiports_m(fleet.episodes[0])
    for name, point_m in ports_m.items() if len(ports_m) <= _MOST_NAMED else ():
        _name(axes, name, point_m, "black")


def _name(axes: Axes, name: str, point_m: Vec, ink: str) -> None:
    """Write a name on that side of its place which is towards the middle of the map."""
    side = 1 if point_m[0] < np.mean(axes.get_xlim()) else -1
    beside: dict[str, Any] = {"xytext": (4 * side, 5), "textcoords": "offset points"}
    write_on_map(axes, label(name, 24), point_m, ink, ha="left" if side > 0 else "right", **beside)
