"""A city, and the GeoJSON file that stores it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import orjson
import shapely

from uav_core.arrays import Floats, Records
from uav_core.frame import Frame

FORMAT_VERSION = 1
HEADER = "uav_city"  # a foreign member, which GIS programs pass over
DECIMALS = 7  # about 1 cm, as in OpenStreetMap
OSM_CREDIT = "© OpenStreetMap contributors, ODbL"


@dataclass(frozen=True, eq=False)
class City:
    """Buildings as prisms. Metres always derive from the stored degrees, so a copy is exact."""

    frame: Frame
    ids: list[str]
    outlines: Records  # valid shapely polygons or multipolygons, in longitude and latitude
    heights_m: Floats
    min_heights_m: Floats
    height_sources: list[str]  # "height", "levels" or "estimated"
    credit: str = ""

    @classmethod
    def open_air(cls, frame: Frame) -> "City":
        return cls(frame, [], np.empty(0, object), np.empty(0), np.empty(0), [])

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def outlines_m(self) -> Records:
        return np.asarray(self.frame.shapes_to_map(self.outlines))

    @cached_property
    def is_estimated(self) -> Records:
        return np.array([source == "estimated" for source in self.height_sources], bool)

    @cached_property
    def geojson(self) -> bytes:
        """The city file, with a building on each line."""
        origin = {"lat": self.frame.lat, "lon": self.frame.lon}
        header = {"version": FORMAT_VERSION, "origin": origin, "credit": self.credit}
        names = ("id", "height_m", "min_height_m", "height_source")
        columns = self.ids, self.heights_m.tolist(), self.min_heights_m.tolist()
        features = [
            b'{"type":"Feature","properties":%s,"geometry":%s}'
            % (orjson.dumps(dict(zip(names, values, strict=True))), _compact(geometry))
            for geometry, *values in zip(
                shapely.to_geojson(self.outlines), *columns, self.height_sources, strict=True
            )
        ]
        opening = orjson.dumps({"type": "FeatureCollection", HEADER: header})[:-1]
        return opening + b',"features":[\n' + b",\n".join(features) + b"\n]}\n"

    @classmethod
    def from_geojson(cls, text: bytes) -> "City":
        """Read what `geojson` wrote. Files from users go through the importer instead."""
        document = orjson.loads(text)
        features = document["features"]

        def column(name: str) -> list[Any]:
            return [feature["properties"][name] for feature in features]

        geometries = np.array([orjson.dumps(f["geometry"]) for f in features], dtype=object)
        return cls(
            frame=Frame(**document[HEADER]["origin"]),
            ids=column("id"),
            outlines=shapely.from_geojson(geometries),
            heights_m=np.array(column("height_m"), float),
            min_heights_m=np.array(column("min_height_m"), float),
            height_sources=column("height_source"),
            credit=document[HEADER]["credit"],
        )


def _compact(geometry: str) -> bytes:
    """Rewrite GEOS's numbers in their shortest exact form."""
    return orjson.dumps(orjson.loads(geometry))
