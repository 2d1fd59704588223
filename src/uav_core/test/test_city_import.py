import gzip
import json
from dataclasses import replace

import geopandas
import numpy as np
import pytest
import shapely

from uav_core.city.catalogue import load_city
from uav_core.city.importer import import_city, read_survey
from uav_core.city.model import City
from uav_core.support import limits
from uav_core.support.errors import InputError

STEP = 0.0001  # about 11 m north


def square(west, south, size):
    return [(west, south), (west + size, south), (west + size, south + size), (west, south + size)]


def osm_xml(ways, relations="", missing=()):
    """Write ways, given as (id, corners, tags), with the nodes last and in falling order."""
    ids, lines = {}, [relations]
    for way_id, corners, tags in ways:
        refs = "".join(f'<nd ref="{ids.setdefault(c, -len(ids) - 1)}"/>' for c in corners)
        pairs = "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())
        lines.append(f'<way id="{way_id}">{refs}{pairs}</way>')
    lines += [
        f'<node id="{number}" lon="{10 + x * STEP:.7f}" lat="{50 + y * STEP:.7f}"/>'
        for (x, y), number in ids.items()
        if (x, y) not in missing
    ]
    return f'<osm version="0.6">{"".join(lines)}</osm>'


def closed(corners):
    return [*corners, corners[0]]


def imported(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return import_city(read_survey(tmp_path / name), **options)


def covers(city, x, y):
    return shapely.contains_xy(city.outlines, 10 + x * STEP, 50 + y * STEP).any()


def collection(*features, **members):
    listed = [
        {"type": "Feature", "properties": tags, "geometry": shape} for shape, tags in features
    ]
    return json.dumps({"type": "FeatureCollection", "features": listed, **members})


def polygon(corners):
    return {
        "type": "Polygon",
        "coordinates": [[[10 + x * STEP, 50 + y * STEP] for x, y in corners]],
    }


def test_a_courtyard_stays_open_and_a_house_inside_it_stays(tmp_path):
    outer = square(0, 0, 9)
    ways = [
        (1, outer[:3], {}),
        (2, [outer[0], outer[3], outer[2]], {}),
        (3, closed(square(2, 2, 5)), {}),
        (4, closed(square(4, 4, 1)), {}),
        (5, closed(square(0, 0, 1)), {"building:part": "yes", "height": "90", "min_height": "20"}),
    ]
    roles = {1: "outer", 2: "outer", 3: "inner", 4: "outer"}
    members = "".join(f'<member type="way" ref="{n}" role="{role}"/>' for n, role in roles.items())
    relation = (
        f'<relation id="1">{members}<tag k="building" v="yes"/><tag k="height" v="20"/></relation>'
    )
    result = imported(tmp_path, "a.osm.gz", gzip.compress(osm_xml(ways, relation).encode()))
    city = result.city
    assert [covers(city, x, x) for x in (1.5, 3, 4.5)] == [True, False, True]
    assert (result.parts, list(city.heights_m), list(city.min_heights_m)) == (1, [90, 20], [20, 0])


def test_cut_and_invalid_outlines_are_kept(tmp_path):
    ways = [
        (1, closed(square(0, 0, 4)), {"building": "yes"}),
        (2, closed([(10, 0), (14, 4), (14, 0), (10, 4)]), {"building": "yes"}),
        (3, closed(square(20, 0, 4)), {"building": "yes"}),
        (4, closed(square(30, 0, 4)), {"building": "no"}),
    ]
    result = imported(tmp_path, "a.osm", osm_xml(ways, missing=[(0, 4), (20, 4), (24, 4)]))
    assert all(covers(result.city, *spot) for spot in [(3, 1), (10.5, 2), (13.5, 2), (22, 0)])
    assert (len(result.city), result.mended.total()) == (3, 3)
    assert shapely.is_valid(result.city.outlines).all()


def test_overlapping_shells_leave_no_hole(tmp_path):
    shells = [polygon(closed(square(x, 0, 4)))["coordinates"] for x in (0, 2)]
    text = collection(({"type": "MultiPolygon", "coordinates": shells}, {"building": "yes"}))
    assert covers(imported(tmp_path, "a.geojson", text).city, 3, 2)


def test_geojson_keeps_buildings_only_however_they_are_drawn(tmp_path):
    ring = {
        "type": "LineString",
        "coordinates": polygon(closed(square(10, 0, 4)))["coordinates"][0],
    }
    result = imported(
        tmp_path,
        "a.geojson",
        "\ufeff"
        + collection(
            (polygon(square(0, 0, 4)), {"Building": "yes", "HEIGHT": 12}),
            (ring, {"tags": {"building": "house", "height": "7"}}),
            (polygon(closed(square(20, 0, 4))), {"leisure": "park"}),
            ({"type": "Point", "coordinates": [10, 50]}, {"building": "yes"}),
            (None, {"building": "yes"}),
        ),
    )
    assert list(result.city.heights_m) == [12, 7]
    assert covers(result.city, 12, 2)
    assert result.skipped.total() == 3


def test_overpass_json_with_geometry_in_place(tmp_path):
    points = [{"lon": x, "lat": y} for x, y in polygon(closed(square(0, 0, 4)))["coordinates"][0]]
    member = {"type": "way", "ref": 1, "role": "outer", "geometry": points}
    relation = {"type": "relation", "id": 2, "tags": {"building": "yes"}, "members": [member]}
    assert covers(imported(tmp_path, "a.json", json.dumps({"elements": [relation]})).city, 2, 2)
    broken_off = {"elements": [relation], "remark": "runtime error: Query timed out"}
    with pytest.raises(InputError, match="did not finish"):
        imported(tmp_path, "b.json", json.dumps(broken_off))


@pytest.mark.parametrize(
    ("name", "crs"),
    [
        ("a.gpkg", 32642),
        ("a.gpkg", 4326),
        ("a.shp", 3857),
        ("a.shp.zip", 28412),
        ("a.geojson", 32642),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_gis_files_in_any_coordinate_system(tmp_path, name, crs):
    shapes = load_city("astana").outlines[:20]
    tags = {"building": ["yes"] * 20, "building:levels": [*range(1, 20), None]}
    geopandas.GeoDataFrame(tags, geometry=shapes, crs=4326).to_crs(crs).to_file(tmp_path / name)
    city = load_city(str(tmp_path / name))
    assert shapely.hausdorff_distance(city.outlines, shapes).max() < 3e-7
    assert (city.heights_m[18], city.height_sources[19]) == (89.5, "estimated")


@pytest.mark.parametrize(("lost", "cause"), [(".prj", "no coordinate system"), (".dbf", "heights")])
def test_a_shapefile_with_a_piece_missing_is_refused(tmp_path, lost, cause):
    frame = geopandas.GeoDataFrame({"height": [9]}, geometry=[shapely.box(0, 0, 9, 9)], crs=32642)
    frame.to_file(tmp_path / "a.shp")
    (tmp_path / f"a{lost}").unlink()
    with pytest.raises(InputError, match=cause):
        load_city(str(tmp_path / "a.shp"))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.geojson", '{"features": [\n{]', "line 2"),
        ("a.geojson", collection(), "no buildings"),
        ("a.geojson", collection(({"type": "Polygon", "coordinates": 3}, {})), "feature 1"),
        (
            "a.geojson",
            collection((polygon(closed(square(0, 9e5, 4))), {})),
            "Longitude comes first",
        ),
        ("a.geojson", collection(uav_city={"version": 3}), "city format 3"),
        ("a.osm", "<osm version='0.6'><way", "not a whole"),
        ("a.osm.pbf", "nonsense", "not a whole"),
        ("a.osm.gz", "nonsense", "gzip"),
        ("a.gpkg", "nonsense", "not that of"),
        ("a.kml", "<html/>", "not that of"),
        ("a.parquet", "nonsense", "GeoParquet"),
        ("a.zip", "nonsense", "zip"),
        ("a.csv", "id,height\n1,20\n", "no column holds outlines"),
        ("a.csv", 'id,wkt\n1,"POLYGON ((0 0, 1 0"\n', "row 2"),
        ("a.geojsonl", '{"geometry": null}\n{"geometry": null}\n{"geo\n', "line 3"),
        ("a.city.json", '{"type": "CityJSON"}', "--crs"),
        ("a.docx", "", "not a known kind"),
        (
            "a.geojson",
            collection(*((polygon(closed(square(x, 0, 4))), {}) for x in (0, 9, 9e4))),
            "limit of 400 km",
        ),
    ],
)
def test_a_bad_file_gets_a_message_with_its_name(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        imported(tmp_path, name, content)


def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CITY_BYTES", 2_000_000)
    with pytest.raises(InputError, match="limit of 2 MB"):
        imported(tmp_path, "a.osm.gz", gzip.compress(b" " * 3_000_000))


def test_cropping_keeps_whole_buildings_and_cuboids_cover_them(tmp_path):
    astana = load_city("astana")
    box = shapely.box(71.43, 51.16, 71.435, 51.165)
    cropped = imported(tmp_path, "a.geojson", astana.geojson, crop=box).city
    assert list(cropped.outlines) == list(astana.outlines[shapely.intersects(astana.outlines, box)])
    boxes = imported(tmp_path, "a.geojson", astana.geojson, cuboids=True).city.outlines_m
    assert shapely.hausdorff_distance(boxes, shapely.envelope(astana.outlines_m)).max() < 0.02


@pytest.mark.parametrize("name", ["astana", "downtown", "valley"])
def test_a_bundled_city_survives_its_file(tmp_path, name):
    city = load_city(name)
    assert imported(tmp_path, "a.geojson", city.geojson).city.geojson == city.geojson
    copy = City.from_geojson(city.geojson)
    assert np.array_equal(*(shapely.get_coordinates(c.outlines_m) for c in (city, copy)))


@pytest.mark.parametrize(
    ("name", "buildings", "tallest_m"),
    [
        ("astana_centre.geojson", 745, 0),
        ("astana_whole.geojson", 32056, 0),
        ("manhattan_lower.osm", 1180, 541),
        ("manhattan_wtc.geojson", 420, 541),
        ("chicago_loop.osm.pbf", 1587, 527),
        ("sf_downtown.osm.pbf", 7793, 326),
        ("london_moorgate.osm.pbf", 148, 0),
        ("pont_de_veyle.osm.gz", 1529, 0),
        ("west_oakland.osm.bz2", 23, 0),
        ("brussels_turbo.geojson", 58, 0),
        ("granada_overpass.json", 49, 0),
    ],
)
def test_real_exports_import_whole_and_then_stay_the_same(
    cities, tmp_path, name, buildings, tallest_m
):
    result = import_city(read_survey(cities / name))
    assert len(result.city) - result.parts >= buildings
    assert result.city.heights_m.max() >= tallest_m
    assert (
        imported(tmp_path, "again.geojson", result.city.geojson).city.geojson == result.city.geojson
    )


def test_the_bundled_astana_is_what_the_importer_makes_but_for_higher_estimates(cities):
    made, bundled = load_city(str(cities / "astana_centre.geojson")), load_city("astana")
    heights_m = np.maximum(made.heights_m, bundled.heights_m * bundled.is_estimated)
    assert replace(made, heights_m=heights_m).geojson == bundled.geojson


def test_chicagos_estimates_are_not_absurd(cities):
    city = load_city(str(cities / "chicago_loop.osm.pbf"))
    guessed = city.is_estimated & [city.kind(index) == "building" for index in range(len(city))]
    assert np.mean(city.heights_m[guessed & (shapely.area(city.outlines_m) < 100)] > 40) <= 0.05
    assert np.mean(city.heights_m[guessed] > 120) <= 0.25


def test_footprint_and_type_bound_an_estimate_among_towers(tmp_path):
    towers = [({"building": "yes", "height": 200}, 4)] * 30
    others = [("yes", 0.5), ("kiosk", 1), ("house", 2), ("house", 4), ("church", 1), ("yes", 4)]
    drawn = towers + [({"building": kind}, size) for kind, size in others]
    drawn.append(({"building:part": "yes"}, 0.5))
    features = [(polygon(closed(square(5 * n, 0, s))), tags) for n, (tags, s) in enumerate(drawn)]
    heights_m = imported(tmp_path, "a.geojson", collection(*features)).city.heights_m
    assert list(heights_m[30:]) == pytest.approx([24, 15, 28, 80, 70, 203, 203], abs=0.1)
