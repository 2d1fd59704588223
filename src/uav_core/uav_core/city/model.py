"""The `City` class, and the GeoJSON file format that stores it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import orjson
import shapely
from numpy.typing import ArrayLike

from uav_core.airspace.height_map import FLAT_GROUND, HeightMap, ground_heights_m
from uav_core.arrays import Floats, Ints, Records
from uav_core.city.fence import Fence, fence_around
from uav_core.city.frame import Frame
from uav_core.city.outlines import GLOBE, stored_outlines, unwrapped, unwrapped_area
from uav_core.city.terrain import Terrain

FORMAT_VERSION = 2  # version 1 had only an origin and a credit
HEADER = "uav_city"  # a foreign member, which GIS programs pass over
OSM_CREDIT = "© OpenStreetMap contributors, ODbL"
BUILDING = "building"
TREES = "trees"  # their top follows the ground
WIRE = "wire"  # one span, whose top runs straight from one end to the other
CRANE = "crane"
PYLON = "pylon"
POLE = "pole"

_LISTS = ("landmarks", "clearings")
_LONGEST_EDGE_DEGREES = 0.005  # a straight line in degrees is a curve on the map


_height_map = lru_cache(maxsize=2)(Terrain.in_frame)  # copies of a city share theirs


@dataclass(frozen=True, eq=False)
class City:
    """Buildings as prisms: footprints extruded between two heights above the ground.

    Each list and array has an entry for each prism. Metres always derive from the stored degrees,
    so a saved copy is exact.
    """

    frame: Frame
    ids: list[str]
    outlines: Records  # valid shapely polygons or multipolygons, in longitude and latitude
    heights_m: Floats
    min_heights_m: Floats
    height_sources: list[str]  # "height", "levels" or "estimated"
    credit: str = ""
    # The area whose buildings are all here, in degrees. That is the whole globe for a world that
    # is made up, and None in a run that was recorded with a city of version 1.
    ground: Any = GLOBE
    surroundings: "City | None" = None  # what a crop removed, for flights that leave the ground
    kinds: Mapping[str, str] = field(default_factory=dict)  # by id, of masts, chimneys and such
    is_of_format_1: bool = False  # its file is, so `ground` is inferred
    terrain: Terrain | None = None  # without it, the ground is flat
    # GeoJSON features for maps, in degrees. Their properties are `kind` (street, water or place)
    # and `name`.
    landmarks: Sequence[dict[str, Any]] = ()
    clearings: Sequence[str] = ()  # what was cut away around starts and goals, in words

    @classmethod
    def open_air(cls, frame: Frame) -> "City":
        """Return a city with no buildings."""
        return cls(frame, [], np.empty(0, object), np.empty(0), np.empty(0), [])

    @classmethod
    def of_kind(
        cls,
        kind: str,
        frame: Frame,
        ids: list[str],
        outlines_m: Any,
        heights_m: ArrayLike,
        is_estimated: ArrayLike = False,
    ) -> "City":
        """Return prisms of one kind that stand on the ground, from outlines in the map frame."""
        tops_m = np.ceil(np.round(np.full(len(ids), heights_m, float) * 100, 6)) / 100
        city = cls.from_outlines_m(frame, ids, outlines_m, tops_m, np.zeros(len(ids)))
        sources = np.where(np.full(len(ids), is_estimated), "estimated", "height")
        kinds = dict.fromkeys(ids if kind != BUILDING else (), kind)
        return replace(city, height_sources=sources.tolist(), kinds=kinds)

    @classmethod
    def from_outlines_m(
        cls, frame: Frame, ids: list[str], outlines_m: Any, heights_m: Floats, min_heights_m: Floats
    ) -> "City":
        """Return a made-up city, from shapely outlines in metres in the map frame."""
        outlines = stored_outlines(unwrapped(frame.shapes_to_globe(outlines_m), frame.lon))[0]
        return cls(frame, ids, outlines, heights_m, min_heights_m, ["height"] * len(ids))

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the city without its height map, which is large and quickly made again."""
        return {name: own for name, own in vars(self).items() if name != "height_map"}

    def __len__(self) -> int:
        return len(self.ids)

    def kind(self, index: int) -> str:
        """Return what the prism at this index is: "building", "mast", "chimney" and so on."""
        return self.kinds.get(self.ids[index], BUILDING)

    @cached_property
    def outlines_m(self) -> Records:
        """The (n,) shapely footprints, in metres in the map frame."""
        return np.asarray(self.frame.shapes_to_map(self.outlines))

    @cached_property
    def is_estimated(self) -> Records:
        """An (n,) mask of the prisms whose height is an estimate."""
        return np.array([source == "estimated" for source in self.height_sources], bool)

    @cached_property
    def ground_m(self) -> Any:
        """The mapped ground in metres, or None where the map has no known edge."""
        if self.ground is None or self.ground.equals(GLOBE):
            return None
        ground = unwrapped_area(self.ground, self.frame.lon).segmentize(_LONGEST_EDGE_DEGREES)
        return shapely.make_valid(self.frame.shapes_to_map(ground), method="structure")

    @cached_property
    def height_map(self) -> HeightMap:
        """The ground's surface in the map frame."""
        return _height_map(self.terrain, self.frame) if self.terrain else FLAT_GROUND

    @cached_property
    def origin_amsl_m(self) -> float | None:
        """How far z = 0 is above sea level; None without terrain."""
        return self.terrain.amsl_m(self.frame.lon, self.frame.lat) if self.terrain else None

    def ground_z_m(self, points_m: ArrayLike) -> Floats:
        """Return the (n,) z of the ground at (n, 2) or (n, 3) points of the map frame."""
        return ground_heights_m(self.height_map, np.array(points_m, float, order="C", ndmin=2))

    @cached_property
    def fence(self) -> Fence:
        """The geofence that keeps flights over `ground_m`."""
        return fence_around(self.ground_m)

    def only(self, chosen: Ints) -> "City":
        """Return the city with just the prisms at these indices."""
        return replace(
            self,
            ids=[self.ids[index] for index in chosen],
            outlines=self.outlines[chosen],
            heights_m=self.heights_m[chosen],
            min_heights_m=self.min_heights_m[chosen],
            height_sources=[self.height_sources[index] for index in chosen],
        )

    def plus(self, other: "City") -> "City":
        """Return the city with another's prisms after its own."""
        return replace(
            self,
            ids=[*self.ids, *other.ids],
            outlines=np.concatenate([self.outlines, other.outlines]),
            heights_m=np.append(self.heights_m, other.heights_m),
            min_heights_m=np.append(self.min_heights_m, other.min_heights_m),
            height_sources=[*self.height_sources, *other.height_sources],
            kinds={**other.kinds, **self.kinds},
        )

    def reaching(self, area_m: Any) -> "City":
        """Return the city plus the prisms of `surroundings` that touch an area in the map frame."""
        if not self.surroundings:
            return self
        is_met = shapely.intersects(self.surroundings.outlines_m, area_m)
        met, rest = (self.surroundings.only(np.flatnonzero(mask)) for mask in (is_met, ~is_met))
        return replace(self.plus(met), surroundings=rest)

    @cached_property
    def geojson(self) -> bytes:
        """The content of the city file: GeoJSON with a building on each line."""
        origin = {"lat": self.frame.lat, "lon": self.frame.lon}
        header: dict[str, Any] = {"version": 1, "origin": origin, "credit": self.credit}
        if self.ground is not None:
            ground = orjson.loads(shapely.to_geojson(self.ground))
            header |= {"version": FORMAT_VERSION, "ground": ground}
        if self.surroundings:
            header["surroundings"] = orjson.Fragment(self.surroundings._features())
        if self.terrain:
            header["terrain"] = self.terrain.to_json()
        header |= {name: own for name in _LISTS if (own := list(getattr(self, name)))}
        features = orjson.Fragment(self._features())
        document = {"type": "FeatureCollection", HEADER: header, "features": features}
        return orjson.dumps(document) + b"\n"

    def _features(self) -> bytes:
        columns: dict[str, list[Any]] = {
            "id": self.ids,
            "height_m": self.heights_m.tolist(),
            "min_height_m": self.min_heights_m.tolist(),
            "height_source": self.height_sources,
        }
        if self.ground is not None:
            columns["kind"] = [self.kinds.get(name, BUILDING) for name in self.ids]
        lines = []
        for outline, *row in zip(shapely.to_geojson(self.outlines), *columns.values(), strict=True):
            feature = {"type": "Feature", "properties": dict(zip(columns, row, strict=True))}
            # Parsing GEOS's text again gives each number its shortest exact form.
            lines.append(orjson.dumps(feature | {"geometry": orjson.loads(outline)}))
        return b"[\n" + b",\n".join(lines) + b"\n]"

    @classmethod
    def from_geojson(cls, text: bytes) -> "City":
        """Read a city file that `geojson` wrote. Users' files go through the importer instead."""
        document = orjson.loads(text)
        header = document[HEADER]
        frame, ground = Frame(**header["origin"]), header.get("ground")
        return replace(
            cls.from_features(frame, document["features"]),
            credit=header["credit"],
            ground=ground and shapely.geometry.shape(ground),
            surroundings=cls.from_features(frame, header.get("surroundings", [])),
            terrain=Terrain.from_json(header["terrain"]) if "terrain" in header else None,
            **{name: header.get(name, ()) for name in _LISTS},
        )

    @classmethod
    def from_features(cls, frame: Frame, features: list[dict[str, Any]]) -> "City":
        """Build a city from the GeoJSON features of a city file, ignoring its header."""

        def column(name: str) -> list[Any]:
            return [feature["properties"][name] for feature in features]

        geometries = np.array([orjson.dumps(f["geometry"]) for f in features], dtype=object)
        kinds = ((f["properties"]["id"], f["properties"].get("kind", BUILDING)) for f in features)
        return cls(
            frame=frame,
            ids=column("id"),
            outlines=shapely.from_geojson(geometries),
            heights_m=np.array(column("height_m"), float),
            min_heights_m=np.array(column("min_height_m"), float),
            height_sources=column("height_source"),
            kinds={name: kind for name, kind in kinds if kind != BUILDING},
        )
