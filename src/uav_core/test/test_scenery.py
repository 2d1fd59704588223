"""Wires, trees and landmarks from OpenStreetMap's tags."""

import json

import numpy as np
import pytest
import shapely

from uav_core.city import landmarks
from uav_core.city.frame import Frame
from uav_core.city.importer import import_city, read_survey
from uav_core.support import limits
from uav_core.support.errors import InputError

FRAME = Frame(50, 10)


def ring(west, south, side):
    return list(shapely.box(west, south, west + side, south + side).exterior.coords)


HOUSES = [(ring(x, y, 10), {"building": "yes"}) for x in (-500, 0, 20, 500) for y in (-500, 0, 500)]


def osm(tmp_path, ways=(), nodes=(), relation=(), missing=(), frame=FRAME, **options):
    """Import HOUSES and more, all in metres. `relation` is its tags and its first ways' roles."""

    def pairs(tags):
        return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())

    ids, lines = {spot: number + 1 for number, spot in enumerate(dict(nodes))}, []
    for number, (corners, tags) in enumerate([*ways, *HOUSES], 1):
        refs = "".join(f'<nd ref="{ids.setdefault(own, len(ids) + 1)}"/>' for own in corners)
        lines.append(f'<way id="{number}">{refs}{pairs(tags)}</way>')
    for spot, number in ids.items():
        lon, lat = frame.to_globe(np.array([spot], float))[0]
        if spot not in missing:
            tags = pairs(dict(nodes).get(spot, {}))
            lines.append(f'<node id="{number}" lon="{lon:.7f}" lat="{lat:.7f}">{tags}</node>')
    if relation:
        roles = enumerate(relation[1], 1)
        members = "".join(f'<member type="way" ref="{n}" role="{role}"/>' for n, role in roles)
        lines.append(f'<relation id="1">{members}{pairs(relation[0])}</relation>')
    (tmp_path / "a.osm").write_text(f'<osm version="0.6">{"".join(lines)}</osm>')
    return import_city(read_survey(tmp_path / "a.osm"), **options).city


def tops(city, kind, x, y, frame=FRAME):
    met = np.flatnonzero(shapely.intersects_xy(frame.shapes_to_map(city.outlines), x, y))
    return [city.heights_m[index] for index in met if city.kind(index) == kind]


@pytest.mark.parametrize(
    ("tags", "found"),
    [
        ({"power": "line"}, [60]),
        ({"power": "minor_line"}, [20]),
        ({"aerialway": "gondola"}, [60]),
        ({"power": "cable", "location": "overhead"}, [20]),
        ({"power": "cable"}, []),
        ({"power": "line", "location": "underground"}, []),
        ({"aerialway": "magic_carpet"}, []),
    ],
)
def test_each_overhead_span_is_a_wire(tmp_path, tags, found):
    city = osm(tmp_path, [([(-300, 100), (0, 100), (0, 400)], tags)])
    assert tops(city, "wire", -150, 102) == tops(city, "wire", 2, 250) == found
    assert len(city) == len(HOUSES) + 2 * len(found)
    assert city.is_estimated.all()


def test_a_span_goes_by_its_supports_and_passes_a_node_in_mid_air(tmp_path):
    line = [(-400, 100), (-200, 100), (0, 100), (200, 100), (400, 100)]
    heights = [{"height": 90}, {"height": 30}, {"height": 25}]
    nodes = [(spot, {"power": "tower", **own}) for spot, own in zip(line, heights, strict=False)]
    city = osm(tmp_path, [(line, {"power": "line"})], [*nodes, (line[4], {"power": "pole"})])
    assert [tops(city, "wire", x, 100) for x in (-300, -100, 100)] == [[90], [30], [60, 60]]
    assert tops(city, "pole", 400, 100) == [20]


def test_a_cut_wire_runs_on_and_a_crop_keeps_what_crosses_it(tmp_path):
    ways = [([(-400, 20), (200, 20), (900, 20)], {"power": "line"})]
    assert tops(osm(tmp_path, ways, missing=[(900, 20)]), "wire", 490, 20) == [60]
    cropped = osm(tmp_path, ways, crop=FRAME.shapes_to_globe(shapely.box(-50, -50, 50, 50)))
    assert (tops(cropped, "wire", 0, 20), tops(cropped, "wire", 490, 20)) == ([60], [])
    assert tops(cropped.surroundings, "wire", 490, 20) == [60]


def test_a_wire_may_cross_the_antimeridian(tmp_path):
    frame = Frame(-17, 180)
    city = osm(tmp_path, [([(-300, 100), (300, 300)], {"power": "line"})], frame=frame)
    assert tops(city, "wire", -150, 150, frame) == tops(city, "wire", 150, 250, frame) == [60]
    assert np.abs(shapely.total_bounds(city.outlines)).max() <= 180


def test_a_wood_is_covered_by_small_pieces_and_keeps_its_glade(tmp_path):
    angles = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    radii = 450 + 20 * np.sin(23 * angles) + 2 * np.sin(90 * angles)
    edge = list(zip(radii * np.cos(angles), radii * np.sin(angles), strict=True))
    ways = [(edge[:201], {}), ([*edge[200:], edge[0]], {}), (ring(-99, -99, 200), {})]
    city = osm(tmp_path, ways, relation=({"landuse": "forest"}, ["outer", "outer", "inner"]))
    pieces = FRAME.shapes_to_map(city.outlines[len(HOUSES) :])
    wood = shapely.Polygon(edge, [ways[2][0]])
    covered = shapely.union_all(shapely.buffer(pieces, 0.02))
    assert covered.covers(wood)
    assert covered.area < 1.1 * wood.area
    assert shapely.get_num_coordinates(pieces).max() <= 24
    assert len(set(city.ids)) == len(city)


def test_a_cut_forest_surrounds_the_village_and_does_not_fill_it(tmp_path):
    rim = [(-600, 400), (-300, 400), (-300, -300), (-600, -300)]
    bay = osm(tmp_path, [(rim, {})], relation=({"natural": "wood"}, ["outer", "outer"]))
    assert (tops(bay, "trees", -450, 110), tops(bay, "trees", 110, 110)) == ([35], [])
    rim = [(-600, 520), (300, 520), (300, -520), (-600, -520)]
    around = osm(tmp_path, [(rim, {})], relation=({"natural": "wood"}, ["outer", "outer"]))
    assert (tops(around, "trees", 410, 110), tops(around, "trees", 110, 110)) == ([35], [])


SCENERY = [
    ([(100, 100), (300, 100)], {"natural": "tree_row"}),
    (ring(-300, -300, 100), {"natural": "wood", "height": "22"}),
    ([(0, 200), (9000, 200), (9500, 200)], {"power": "minor_line"}),
    ([(-400, 50), (0, 50)], {"highway": "primary", "name": "Ring"}),
    ([(0, 50), (400, 50)], {"highway": "primary", "name": "Ring"}),
    ([(0, 60), (400, 60)], {"highway": "footway", "name": "Path"}),
    (ring(200, -300, 100), {"natural": "water"}),
]
POINTS = [((50, 300), {"natural": "tree"}), ((5, 5), {"place": "village", "name": "Au"})]


def test_scenery_changes_nothing_of_the_buildings(tmp_path):
    city, bare = osm(tmp_path, SCENERY, POINTS), osm(tmp_path)
    assert (city.frame, city.ground) == (bare.frame, bare.ground)
    assert list(city.heights_m[: len(bare)]) == list(bare.heights_m)
    spots = [(200, 104), (-250, -250), (54, 300), (60, 300)]
    assert [tops(city, "trees", *spot) for spot in spots] == [[35], [22], [35], []]
    found = [(*own["properties"].values(), own["geometry"]["type"]) for own in city.landmarks]
    assert found == [
        ("place", "Au", "Point"),
        ("street", "Ring", "LineString"),
        ("water", "", "Polygon"),
    ]
    treeless = osm(tmp_path, SCENERY, POINTS, without=["trees"])
    assert [treeless.kind(index) for index in range(len(bare), len(treeless))] == ["wire"]


def test_geojson_with_osm_tags_gives_the_same_scenery(tmp_path):
    def feature(corners, tags):
        draw = shapely.Polygon if corners[0] == corners[-1] else shapely.LineString
        shape = FRAME.shapes_to_globe(draw(corners) if corners[1:] else shapely.Point(corners[0]))
        return {"type": "Feature", "properties": tags, "geometry": shape.__geo_interface__}

    drawn = [*HOUSES, *SCENERY, *(([spot], tags) for spot, tags in POINTS)]
    (tmp_path / "a.json").write_text(json.dumps([feature(*own) for own in drawn]))
    city, from_osm = (
        import_city(read_survey(tmp_path / "a.json")).city,
        osm(tmp_path, SCENERY, POINTS),
    )
    assert list(city.kinds.values()) == list(from_osm.kinds.values())
    assert list(city.heights_m) == list(from_osm.heights_m)
    assert len(city.landmarks) == 3


def test_landmarks_and_scenery_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(landmarks, "_MOST_FEATURES", 1)
    lane = [(0, 70), (499, 499)], {"highway": "tertiary", "name": "Lane"}
    city = osm(tmp_path, [lane, SCENERY[3]])
    assert [own["properties"]["name"] for own in city.landmarks] == ["Ring"]
    monkeypatch.setattr(limits, "SCENERY", 3)
    with pytest.raises(InputError, match="limit of 3 wires"):
        osm(tmp_path, SCENERY)
