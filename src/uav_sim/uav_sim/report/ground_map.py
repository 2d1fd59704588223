"""The bottom layers of a map: shaded terrain with its contours, woods, water, streets and names."""

from typing import Any

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LightSource, ListedColormap, to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from uav_core.arrays import Records
from uav_core.city.fence import Bounds
from uav_core.city.model import TREES, City
from uav_sim.report.figures import add_shapes, label, new_figure, rendered, view_of
from uav_sim.report.places import landmarks_m
from uav_sim.views.colours import GROUND, STREET, WATER, WOODS
from uav_sim.views.relief import relief_of
from uav_sim.views.scenery import kinds_of
from uav_sim.views.triangles import polygons_of

_MOST_CELLS = 600
# From shade to full light, in few steps, since those pack well.
_SHADES = ListedColormap(np.outer(np.linspace(0.62, 1.1, 24), to_rgb(GROUND)))
_MOST_CONTOURS = 14
_CONTOUR_INK = "#8A7F66"
_MOST_NAMES_AN_INCH = 2.5  # of the map's width
_LETTER_SHARE, _LINE_SHARE = 0.65, 2.5  # the room that a name takes, in sizes of its type
_NAME_STYLES: dict[str, dict[str, Any]] = {
    "place": {"fontsize": 9, "color": "#333333", "fontweight": "bold"},
    "street": {"fontsize": 8, "color": "#555555"},
    "water": {"fontsize": 8, "color": "#2F6690", "fontstyle": "italic"},
}
_TEXTURE_IN = 13.0


def draw_ground(axes: Axes, city: City) -> list[Artist]:
    """Draw the terrain, woods, water and streets in view. Return the entries for a legend."""
    view_m, entries = view_of(axes), _draw_terrain(axes, city) if city.terrain else []
    low: dict[str, Any] = {"rasterized": True, "zorder": 0.5}
    woods_m = city.outlines_m[kinds_of(city) == TREES]
    if len(woods_m := woods_m[shapely.intersects(woods_m, view_m)]):
        add_shapes(axes, woods_m, facecolor=(WOODS, 0.35), linewidth=0, **low)
        entries.append(Patch(facecolor=(WOODS, 0.35), label="trees"))
    shapes_m, kinds, _ = _landmarks(city, view_m)
    add_shapes(axes, polygons_of(shapes_m[kinds == "water"])[0], color=WATER, linewidth=0, **low)
    entries += [Patch(color=WATER, label="water")] if "water" in kinds else []
    street_ink = STREET if city.terrain else "#C9CDD3"
    for kind, ink in (("water", WATER), ("street", street_ink)):
        parts_m = shapely.get_parts(shapes_m[kinds == kind])
        lines_m = [line.coords for line in parts_m if isinstance(line, shapely.LineString)]
        axes.add_collection(LineCollection(lines_m, color=ink, lw=1.3, **low), autolim=False)
    return entries


def _draw_terrain(axes: Axes, city: City) -> list[Artist]:
    west, south, east, north = bounds_m = view_of(axes).bounds
    relief = relief_of(city, bounds_m, _MOST_CELLS)
    slopes = np.gradient(relief.z_m, relief.north_m, relief.east_m)
    normals = np.stack([-slopes[1], -slopes[0], np.ones_like(relief.z_m)], axis=-1)
    # LightSource.hillshade would stretch the contrast, and make mountains of a plain.
    light = normals @ LightSource().direction / np.linalg.norm(normals, axis=-1)
    smooth: dict[str, Any] = {"interpolation": "bilinear", "interpolation_stage": "data"}
    extent_m = (west, east, south, north)
    axes.imshow(light, _SHADES, vmin=0, vmax=1, origin="lower", extent=extent_m, zorder=0, **smooth)
    amsl_m = relief.z_m + (city.origin_amsl_m or 0.0)
    locator = MaxNLocator(_MOST_CONTOURS, steps=[1, 2, 5, 10])
    levels_m = locator.tick_values(amsl_m.min(), max(amsl_m.max(), amsl_m.min() + _MOST_CONTOURS))
    style: dict[str, Any] = {"colors": _CONTOUR_INK, "linewidths": 0.35, "linestyles": "solid"}
    contours = axes.contour(relief.east_m, relief.north_m, amsl_m, levels_m, zorder=0.4, **style)
    contours.set_rasterized(True)
    name = (
        f"contours every {levels_m[1] - levels_m[0]:g} m;\n"
        f"{amsl_m.min():,.0f} to {amsl_m.max():,.0f} m above sea level"
    )
    return [Line2D([], [], color=_CONTOUR_INK, lw=0.6, label=name)]


def _landmarks(city: City, view_m: Any) -> tuple[Records, Records, Records]:
    """Return the shapes in metres, the kinds and the names of the landmarks in a view."""
    shapes_m, kinds, names = landmarks_m(city)
    shapes_m = shapely.intersection(shapes_m, view_m)
    is_shown = ~shapely.is_empty(shapes_m)
    return shapes_m[is_shown], kinds[is_shown], names[is_shown]


def draw_names(axes: Axes, city: City) -> None:
    """Name the places in view, and where there is room its main streets and waters."""
    view_m, (width_in, height_in) = view_of(axes), np.divide(axes.figure.bbox.size, axes.figure.dpi)
    west, south, east, north = view_m.bounds
    # The layout is not settled yet, but the map will fill about three quarters of the figure.
    metres_a_point = max((east - west) / width_in, (north - south) / height_in) / (0.75 * 72)
    inner_m = view_m.buffer(-0.05 * min(east - west, north - south))
    shapes_m, kinds, names = _landmarks(city, inner_m)
    taken: dict[str, shapely.Polygon] = {}
    for kind, style in _NAME_STYLES.items():
        size_m = style["fontsize"] * metres_a_point
        # A city lists the most important first.
        for index in np.flatnonzero((kinds == kind) & (names != "")):
            x, y = shapes_m[index].representative_point().coords[0]
            name = label(names[index])
            half_m = size_m * np.array([_LETTER_SHARE * len(name), _LINE_SHARE]) / 2
            room_m = shapely.box(*np.subtract((x, y), half_m), *np.add((x, y), half_m))
            is_free = view_m.covers(room_m) and not any(map(room_m.intersects, taken.values()))
            if is_free and name not in taken and len(taken) < _MOST_NAMES_AN_INCH * width_in:
                taken[name] = room_m
                text = axes.text(x, y, name, ha="center", va="center", **style)
                halo = withStroke(linewidth=2, foreground="white", alpha=0.8)
                text.set(path_effects=[halo], in_layout=False, clip_on=True, zorder=1.8)


def ground_texture(city: City, bounds_m: Bounds) -> bytes:
    """Return a JPEG of the ground within bounds, with north up, for a 3D view to lay on it."""
    west, south, east, north = bounds_m
    inches_per_m = _TEXTURE_IN / max(east - west, north - south)
    figure = new_figure((east - west) * inches_per_m, (north - south) * inches_per_m)
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(west, east), ylim=(south, north))
    draw_ground(axes, city)
    axes.set_aspect("auto")
    axes.set_axis_off()
    return rendered(figure, "jpeg")
