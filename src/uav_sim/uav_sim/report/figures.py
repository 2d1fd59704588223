"""Matplotlib helpers that all pictures share, and the plot of separation over time."""

import base64
import io
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path
from numpy.typing import ArrayLike

from uav_core.settings import Settings
from uav_sim.report.history import SEPARATION_RANGE_SOFTS
from uav_sim.views.colours import DANGER

_SAVING = {"svg.fonttype": "none", "svg.hashsalt": "uav", "pdf.fonttype": 42}  # no Type 3
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_RASTER_PIXELS = 1100  # across a figure, for the layers of an SVG that are too many to be vectors

# A picture this wide with type this large can be read on a phone, and is not coarse on a desktop.
PANEL_IN, PANEL_PT = 4.3, 8


def panel_type() -> AbstractContextManager[None]:
    """Return a context in which figures get the type that suits a width of PANEL_IN."""
    return matplotlib.rc_context({"font.size": PANEL_PT, "axes.linewidth": 0.5})


def new_figure(width_in: float, height_in: float) -> Figure:
    """Return an empty figure of this size in inches, with no use of pyplot."""
    return Figure(figsize=(width_in, height_in), layout="constrained")


def rendered(figure: Figure, file_format: str, dpi: int = 130) -> bytes:
    """Return a figure as the bytes of an "svg", "pdf", "png" or "jpeg" file, the same each run."""
    content = io.BytesIO()
    # An SVG's text is drawn by the browser, with fonts that have the glyphs that ours lack.
    with matplotlib.rc_context(_SAVING), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(content, format=file_format, dpi=dpi, metadata=_UNDATED.get(file_format))
    return content.getvalue()


def data_uri(figure: Figure) -> str:
    """Return a figure as an SVG data URI, to embed in a page."""
    return svg_uri(rendered(figure, "svg", round(_RASTER_PIXELS / figure.get_figwidth())))


def svg_uri(content: bytes) -> str:
    """Return an SVG file as a data URI."""
    return "data:image/svg+xml;base64," + base64.b64encode(content).decode()


def label(text: str, longest: int = 40) -> str:
    """Return users' text shortened and escaped, so that Matplotlib and SVG show it literally."""
    return "".join(c if c.isprintable() else " " for c in text[:longest]).replace("$", r"\$")


def view_of(axes: Axes) -> shapely.Polygon:
    """Return the box that a map shows, in metres in the map frame."""
    (west, east), (south, north) = axes.get_xlim(), axes.get_ylim()
    return shapely.box(west, south, east, north)


def add_shapes(axes: Axes, shapes: Any, **style: Any) -> None:
    """Draw each shape as one path, so that its holes stay open."""
    if not len(shapes):
        return
    polygons, shape_of = shapely.get_parts(shapes, return_index=True)
    rings, polygon_of = shapely.get_rings(shapely.orient_polygons(polygons), return_index=True)
    corners, ring_of = shapely.get_coordinates(rings, return_index=True)
    codes = np.where(np.diff(ring_of, prepend=-1), Path.MOVETO, Path.LINETO)
    cuts = np.flatnonzero(np.diff(shape_of[polygon_of[ring_of]])) + 1
    paths = [
        Path(*part) for part in zip(np.split(corners, cuts), np.split(codes, cuts), strict=True)
    ]
    axes.add_collection(PathCollection(paths, transform=axes.transData, **style), autolim=False)


def draw_separation(
    axes: Axes, times_s: Sequence[float], separations_m: ArrayLike, **style: object
) -> None:
    """Plot the least separation over time, with gaps where it is infinite."""
    shown_m = np.nan_to_num(np.asarray(separations_m, float), posinf=np.nan)
    axes.plot(times_s, shown_m, **style)  # type: ignore[arg-type]


def frame_separation(axes: Axes, settings: Settings) -> None:
    """Give a plot of separation its limit lines, its range and its axis labels."""
    separation = settings.separation
    for name, limit_m, line_colour, dashes in (
        ("soft", separation.soft_m, "grey", ":"),
        ("hard", separation.hard_m, "black", "--"),
        ("collision", separation.collision_m, DANGER, "-"),
    ):
        axes.axhline(limit_m, color=line_colour, ls=dashes, lw=0.9, label=f"{name}, {limit_m:g} m")
    axes.set_ylim(0, SEPARATION_RANGE_SOFTS * separation.soft_m)
    axes.set(xlabel="time (s)", ylabel="least separation (m)")
