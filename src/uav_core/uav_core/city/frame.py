"""The east-north-up frame `map`, tied to the globe at a city's origin."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from pyproj import Proj

from uav_core.arrays import Floats

FRAME_ID = "map"
METRES_PER_DEGREE = 111_320.0  # of latitude, and of longitude at the equator


def metres_per_degree(lat: float) -> Floats:
    """Return the rough length of a degree of longitude, and of one of latitude, at a latitude."""
    return METRES_PER_DEGREE * np.array([math.cos(math.radians(lat)), 1.0])


@dataclass(frozen=True)
class Frame:
    """The map frame: a transverse Mercator projection about an origin in WGS 84 degrees.

    Distances are true to 0.01% within 90 km of the origin.
    """

    lat: float
    lon: float

    @cached_property
    def _projection(self) -> Proj:
        return Proj(proj="tmerc", lat_0=self.lat, lon_0=self.lon, datum="WGS84")

    def to_map(self, lon_lat: Floats) -> Floats:
        """Turn (n, 2) longitudes and latitudes into metres east and north."""
        return np.column_stack(self._projection(*np.array(lon_lat.T).tolist())).reshape(-1, 2)

    def to_globe(self, east_north_m: Floats) -> Floats:
        """Turn (n, 2) metres east and north into longitudes and latitudes."""
        east_m, north_m = np.array(east_north_m.T).tolist()
        return np.column_stack(self._projection(east_m, north_m, inverse=True)).reshape(-1, 2)

    def shapes_to_map(self, shapes: Any) -> Any:
        """Project shapely geometries from longitude and latitude to metres east and north."""
        return shapely.transform(shapes, self.to_map)

    def shapes_to_globe(self, shapes: Any) -> Any:
        """Project shapely geometries from metres east and north to longitude and latitude."""
        return shapely.transform(shapes, self.to_globe)
