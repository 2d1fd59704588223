"""Maps: a city's buildings, its zones, and tracks over them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.patches import Patch
from matplotlib.path import Path

from uav_core.arrays import Floats
from uav_core.city.model import City
from uav_core.mission.flights import Zone
from uav_sim.report.figures import label, new_figure, rendered
from uav_sim.views.colours import DANGER, ESTIMATED, MAPPED

_MAPPED = LinearSegmentedColormap.from_list("mapped", [MAPPED, "#404040"])
_ESTIMATED = LinearSegmentedColormap.from_list("estimated", [ESTIMATED, "#a86a10"])
_UNMAPPED: dict[str, Any] = {"facecolor": ("#5b7fa6", 0.2), "linewidth": 0}
_MOST_NAMED_ZONES = 20


def frame_map(axes: Axes, points_m: Floats, border_m: float = 60.0) -> None:
    """Fit the view to the points, in a shape that is never far from square."""
    low, high = points_m[:, :2].min(axis=0), points_m[:, :2].max(axis=0)
    half_m = np.maximum(high - low, 0.7 * max(high - low)) * 0.52 + border_m
    (west, south), (east, north) = (low + high) / 2 - half_m, (low + high) / 2 + half_m
    axes.set(xlim=(west, east), ylim=(south, north), xlabel="east (m)", ylabel="north (m)")
    axes.set_aspect("equal")


def draw_city(axes: Axes, city: City, tallest_m: float, *, has_scale: bool = True) -> list[Patch]:
    """Draw the buildings in view, darker for taller. Return the entries for a legend."""
    (west, east), (south, north) = axes.get_xlim(), axes.get_ylim()
    view = shapely.box(west, south, east, north)
    shown = np.flatnonzero(shapely.intersects(city.outlines_m, view))
    shown = shown[np.argsort(city.heights_m[shown], kind="stable")]
    shade = Normalize(0.0, tallest_m, clip=True)
    shades = shade(city.heights_m[shown])
    faces = np.where(city.is_estimated[shown, None], _ESTIMATED(shades), _MAPPED(shades))
    _add_shapes(axes, city.outlines_m[shown], facecolors=faces, linewidths=0, rasterized=True)
    entries = [
        Patch(color=_MAPPED(0.4), label="height from the map"),
        Patch(color=_ESTIMATED(0.4), label="estimated height"),
    ]
    if city.ground_m is not None and not city.ground_m.covers(view):
        unmapped = shapely.orient_polygons(np.array([view.difference(city.ground_m)]))
        _add_shapes(axes, unmapped, **_UNMAPPED)
        entries.append(Patch(label="unmapped ground", **_UNMAPPED))
    if has_scale:
        scale = PathCollection([], norm=shade, cmap=_MAPPED)
        axes.figure.colorbar(scale, ax=axes, label="building height (m)", shrink=0.5, extend="max")
    if city.credit:
        place: dict[str, Any] = {"ha": "right", "va": "bottom", "transform": axes.transAxes}
        axes.text(0.995, 0.003, label(city.credit), fontsize=7, color="#444444", **place)
    return entries


def draw_zones(axes: Axes, zones: Sequence[Zone]) -> list[Patch]:
    """Draw the no-fly zones, named if they are few. Return the entries for a legend."""
    style: dict[str, Any] = {"facecolor": (DANGER, 0.12), "edgecolor": DANGER, "linewidth": 0.8}
    outlines = shapely.orient_polygons(np.array([zone.outline for zone in zones], object))
    _add_shapes(axes, outlines, **style)
    for zone in zones if len(zones) <= _MOST_NAMED_ZONES else ():
        x, y = zone.outline.representative_point().coords[0]
        axes.annotate(label(zone.name), (x, y), ha="center", color=DANGER, fontsize=8)
    return [Patch(label="no-fly zone", **style)] if zones else []


def _add_shapes(axes: Axes, shapes: Any, **style: Any) -> None:
    """Draw each shape as one path, so that its holes stay open."""
    if not len(shapes):
        return
    polygons, shape_of = shapely.get_parts(shapes, return_index=True)
    rings, polygon_of = shapely.get_rings(polygons, return_index=True)
    corners, ring_of = shapely.get_coordinates(rings, return_index=True)
    codes = np.where(np.diff(ring_of, prepend=-1), Path.MOVETO, Path.LINETO)
    cuts = np.flatnonzero(np.diff(shape_of[polygon_of[ring_of]])) + 1
    paths = [
        Path(*part) for part in zip(np.split(corners, cuts), np.split(codes, cuts), strict=True)
    ]
    axes.add_collection(PathCollection(paths, transform=axes.transData, **style), autolim=False)


def city_picture(city: City) -> bytes:
    """Return a PNG of the city, without the few stray buildings that would shrink it to a dot."""
    figure = new_figure(10, 9)
    axes = figure.subplots()
    corners_m = shapely.bounds(city.outlines_m).reshape(-1, 2)
    reach_m = np.abs(corners_m - np.median(corners_m, axis=0)).max(axis=1)
    frame_map(axes, corners_m[reach_m <= 3 * np.quantile(reach_m, 0.95)], 10.0)
    entries = draw_city(axes, city, float(np.quantile(city.heights_m, 0.98)))
    axes.set_title(f"{city.is_estimated.sum():,} of {len(city):,} heights are estimates")
    figure.legend(handles=entries, loc="outside lower center", ncols=3, frameon=False)
    return rendered(figure, "png")
