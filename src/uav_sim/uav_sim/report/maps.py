"""Maps: a city's obstacles on its ground, and its zones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from uav_core.arrays import Floats
from uav_core.city.cells import EDGE
from uav_core.city.model import BUILDING, TREES, WIRE, City
from uav_sim.report.figures import add_shapes, label, new_figure, rendered, view_of
from uav_sim.report.ground_map import draw_ground, draw_names
from uav_sim.report.zones import Closure
from uav_sim.views.colours import DANGER, ESTIMATED, MAPPED, WIRES
from uav_sim.views.scenery import kinds_of

_MAPPED = LinearSegmentedColormap.from_list("mapped", [MAPPED, "#404040"])
_ESTIMATED = LinearSegmentedColormap.from_list("estimated", [ESTIMATED, "#a86a10"])
_UNMAPPED: dict[str, Any] = {"facecolor": ("#5b7fa6", 0.2), "linewidth": 0}
_MOST_NAMED_ZONES = 8
_LONGEST_CREDIT = 130


def frame_map(axes: Axes, points_m: Floats, border_m: float = 60.0) -> None:
    """Fit the view to the points, in a shape that is never far from square."""
    low, high = points_m[:, :2].min(axis=0), points_m[:, :2].max(axis=0)
    border_m = min(border_m, max(high - low) / 5) or border_m  # a room needs less than a city
    half_m = np.maximum(high - low, 0.7 * max(high - low)) * 0.52 + border_m
    (west, south), (east, north) = (low + high) / 2 - half_m, (low + high) / 2 + half_m
    axes.set(xlim=(west, east), ylim=(south, north), xlabel="east (m)", ylabel="north (m)")
    axes.set_aspect("equal")


def draw_city(axes: Axes, city: City, tallest_m: float, *, has_scale: bool = True) -> list[Artist]:
    """Draw the ground and the obstacles in view, darker for taller. Return a legend's entries."""
    view, kinds, entries = view_of(axes), kinds_of(city), draw_ground(axes, city)
    draw_names(axes, city)
    is_in_view = shapely.intersects(city.outlines_m, view)
    if len(wires_m := city.outlines_m[is_in_view & (kinds == WIRE)]):
        add_shapes(axes, wires_m, color=(WIRES, 0.45), linewidths=0.4, rasterized=True)
        entries.append(Line2D([], [], color=(WIRES, 0.45), lw=2.0, label="wire"))
    shown = np.flatnonzero(is_in_view & ~np.isin(kinds, (TREES, WIRE, EDGE)))
    shown = shown[np.argsort(city.heights_m[shown], kind="stable")]
    shade = Normalize(0.0, tallest_m, clip=True)
    shades = shade(city.heights_m[shown])
    faces = np.where(city.is_estimated[shown, None], _ESTIMATED(shades), _MAPPED(shades))
    rim: dict[str, Any] = {"edgecolors": "#666666", "linewidths": 0.2 if city.terrain else 0}
    add_shapes(axes, city.outlines_m[shown], facecolors=faces, rasterized=True, **rim)
    entries += [
        Patch(color=_MAPPED(0.4), label="height from the map"),
        Patch(color=_ESTIMATED(0.4), label="estimated height"),
    ]
    if city.ground_m is not None and not city.ground_m.covers(view):
        unmapped = np.array([view.difference(city.ground_m)])
        add_shapes(axes, unmapped, **_UNMAPPED)
        entries.append(Patch(label="unmapped ground", **_UNMAPPED))
    if has_scale:
        scale = PathCollection([], norm=shade, cmap=_MAPPED)
        axes.figure.colorbar(scale, ax=axes, label="building height (m)", shrink=0.5, extend="max")
    return entries


def draw_zones(axes: Axes, closures: Sequence[Closure]) -> list[Patch]:
    """Draw the no-fly zones, with heights and hours if they are few. Return a legend's entries."""
    style: dict[str, Any] = {"facecolor": (DANGER, 0.12), "edgecolor": DANGER, "linewidth": 0.8}
    view_m = view_of(axes)
    shown = [own for own in closures if own.zone.outline.intersects(view_m)]
    add_shapes(axes, np.array([own.zone.outline for own in shown], object), zorder=1.6, **style)
    for zone, _, heights, hours in shown if len(shown) <= _MOST_NAMED_ZONES else ():
        x, y = (
            shapely.make_valid(zone.outline).intersection(view_m).representative_point().coords[0]
        )
        first, has_more, _ = hours.partition(", ")  # the page's table of zones has the rest
        lines = (zone.name, heights, first, "and later" * bool(has_more))
        words = "\n".join(label(own) for own in lines if own)
        write_on_map(axes, words, (x, y), DANGER, ha="center", va="center")
    return [Patch(label="no-fly zone", **style)] if shown else []


def write_on_map(axes: Axes, words: str, point_m: Sequence[float], ink: str, **style: Any) -> None:
    """Write on a white ground. Users' text must have passed through `label`."""
    ground = {"facecolor": ("white", 0.7), "linewidth": 0, "pad": 0.6}
    place_m = (point_m[0], point_m[1])
    axes.annotate(words, place_m, color=ink, bbox=ground, zorder=4, **style).set_in_layout(False)


def city_picture(city: City) -> bytes:
    """Return a PNG of the city, without the few stray buildings that would shrink it to a dot."""
    figure = new_figure(10, 9)
    axes = figure.subplots()
    corners_m = shapely.bounds(city.outlines_m).reshape(-1, 2)
    if city.ground_m is not None:  # wires and woods run on beyond it
        corners_m = corners_m.clip(*np.reshape(city.ground_m.envelope.buffer(200).bounds, (2, 2)))
    reach_m = np.abs(corners_m - np.median(corners_m, axis=0)).max(axis=1)
    frame_map(axes, corners_m[reach_m <= 3 * np.quantile(reach_m, 0.95)], 10.0)
    is_building = kinds_of(city) == BUILDING
    entries = draw_city(
        axes, city, float(np.quantile(city.heights_m[is_building | ~is_building.any()], 0.98))
    )
    credits = [own for own in (city.credit, city.terrain and city.terrain.credit) if own]
    place: dict[str, Any] = {"ha": "right", "va": "bottom", "transform": axes.transAxes}
    text = "\n".join(label(own, _LONGEST_CREDIT) for own in credits)
    axes.text(0.995, 0.003, text, fontsize=6, color="#444444", **place)
    estimates = city.is_estimated[is_building]
    axes.set_title(f"{estimates.sum():,} of {len(estimates):,} buildings' heights are estimates")
    figure.legend(handles=entries, loc="outside lower center", ncols=3, frameon=False)
    return rendered(figure, "png")
