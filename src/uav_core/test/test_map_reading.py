"""Maps as their publishers write them: nothing is dropped, misread or guessed in silence."""

import gzip
import json
import zipfile
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely

from uav_core.city.importer import import_city, read_survey
from uav_core.city.survey import Reading
from uav_core.support.errors import InputError

MAPS = Path(__file__).parent / "maps"
LOTS = [shapely.box(10 + n / 1000, 50, 10.0004 + n / 1000, 50.0003) for n in range(3)]


def imported(path, crop=None, **reading):
    return import_city(read_survey(path, Reading(**reading)), crop)


def heights(path, **reading):
    return list(imported(path, **reading).city.heights_m)


def table(**columns):
    return geopandas.GeoDataFrame(columns, geometry=LOTS, crs=4326)


def geojson(folder, **columns):
    (folder / "a.geojson").write_text(table(**columns).to_json(drop_id=True))
    return folder / "a.geojson"


def osm_node(folder, **tags):
    """Write a building of 40 m with a node on it."""
    corners = enumerate(LOTS[0].exterior.coords[:-1], start=1)
    nodes = "".join(f'<node id="{n}" lon="{x}" lat="{y}"/>' for n, (x, y) in corners)
    pairs = "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())
    ring = "".join(f'<nd ref="{n}"/>' for n in (1, 2, 3, 4, 1))
    (folder / "a.osm").write_text(
        f'<osm version="0.6">{nodes}<node id="9" lon="10.0002" lat="50.0001">{pairs}</node>'
        f'<way id="1">{ring}<tag k="building" v="yes"/><tag k="height" v="40"/></way></osm>'
    )
    return folder / "a.osm"


@pytest.mark.parametrize(
    ("name", "heights_m"),
    [
        ("antimeridian.osm", [60, 60, 60]),
        ("comma.osm", [381, 20]),
        ("dropped.geojson", [90, 20, 74]),
        ("esth.osm", [95, 20]),
        ("flatroof.osm", [80, 80]),
        ("format.city.json", [70]),
        ("format.kml", [70]),
        ("format_lines.geojsonl", [12.5, 35, 70.2]),
        ("format_wkt.csv", [35, 35, 35]),
        ("format_zip.zip", [80]),
        ("structure.osm", [20, 110, 20]),
        ("underground.osm", [180, 200]),
    ],
)
def test_each_sample_gives_its_buildings_and_survives_its_city_file(tmp_path, name, heights_m):
    city = imported(MAPS / name).city
    assert list(city.heights_m) == heights_m
    assert shapely.area(city.outlines_m).max() < 2000
    (tmp_path / "city.geojson").write_bytes(city.geojson)
    assert imported(tmp_path / "city.geojson").city.geojson == city.geojson


def test_houses_go_by_houses_and_not_by_one_towers_parts():
    city = imported(MAPS / "houses.osm").city
    assert list(city.heights_m[city.is_estimated]) == [15] * 4


def test_a_box_may_span_the_antimeridian():
    city = imported(MAPS / "antimeridian.osm", shapely.box(179.9995, -17, 180.01, -16)).city
    assert (city.ids, city.surroundings.ids) == (["way/2", "way/3"], ["way/1"])
    assert np.abs(shapely.total_bounds(city.outlines)).max() == 180
    assert (city.ground_m.geom_type, len(city.fence.outlines_m)) == ("Polygon", 0)


def test_an_osm_file_covers_all_of_its_bounds(tmp_path):
    boxes = "".join(
        f'<bounds minlon="{x}" minlat="49.99" maxlon="{x + 0.02}" maxlat="50.01"/>'
        for x in (9.99, 10.1)
    )
    path = osm_node(tmp_path)
    path.write_text(path.read_text().replace("<node", boxes + "<node", 1))
    assert imported(path).city.ground.area == pytest.approx(2 * 0.02**2)


def test_a_round_extract_does_not_cover_the_corners_of_its_box(tmp_path):
    spots = shapely.points(np.mgrid[-10:11, -10:11].reshape(2, -1).T / 1000)
    houses = shapely.buffer(spots[shapely.dwithin(spots, shapely.Point(0, 0), 0.01)], 1e-4)
    (tmp_path / "a.geojson").write_text(geopandas.GeoSeries(houses).to_json())
    ground = imported(tmp_path / "a.geojson").city.ground
    assert list(shapely.contains_xy(ground, [0.005, 0.009], [0.005, 0.009])) == [True, False]


@pytest.mark.parametrize(
    ("tags", "kind", "height_m", "radius_m"),
    [
        ({"man_made": "mast", "height": "120"}, "mast", 120, 5),
        ({"man_made": "mast", "height": "10"}, "mast", 50, 5),  # it stands on the roof
        ({"man_made": "tower"}, "tower", 160, 10),
        ({"man_made": "chimney", "diameter": "30"}, "chimney", 100, 15),
        ({"man_made": "crane"}, "crane", 100, 70),
        ({"power": "generator", "generator:source": "wind"}, "wind_turbine", 250, 85),
        ({"historic": "monument", "height": "62"}, "structure", 62, 10),
        ({"building": "yes", "height": "55"}, "building", 55, 10),
    ],
)
def test_a_structure_that_is_a_node_is_an_obstacle(tmp_path, tags, kind, height_m, radius_m):
    city = imported(osm_node(tmp_path, **tags)).city
    assert (city.kind(1), city.heights_m[1]) == (kind, height_m)
    outline_m = city.outlines_m[1]
    assert radius_m <= outline_m.exterior.distance(outline_m.centroid) < 1.05 * radius_m


def test_a_towns_wall_does_not_fill_the_town(tmp_path):
    path = osm_node(tmp_path)
    path.write_text(path.read_text().replace('"building" v="yes"', '"historic" v="citywalls"'))
    (wall,) = imported(path).city.outlines
    assert wall.covers(LOTS[0].exterior)
    assert not wall.covers(LOTS[0].centroid)


def test_what_is_underground_is_counted(tmp_path):
    assert imported(MAPS / "underground.osm").skipped == {"underground": 1}
    table(height=[5, 6, 7], is_underground=[False, True, None]).to_parquet(tmp_path / "a.parquet")
    result = imported(tmp_path / "a.parquet")
    assert (list(result.city.heights_m), result.skipped) == ([5, 7], {"underground": 1})


@pytest.mark.parametrize(
    "columns",
    [
        {"Building": ["Town Hall", None, ""]},
        {"Building": ["house", None, "garage"]},
        {"Building": ["residential", None, None], "Place": ["a", "b", "c"]},
        {"LandUse": ["office", None, "retail"], "year": [1900, 1950, 2000], "ward": [3, 4, 5]},
    ],
)
def test_a_registers_own_columns_drop_no_building(tmp_path, columns):
    city = imported(geojson(tmp_path, **columns)).city
    assert len(city) == 3


def test_a_column_in_feet():
    with pytest.raises(InputError, match="--height-column heightroof, with --height-unit ft"):
        imported(MAPS / "column.geojson")
    found_m = heights(MAPS / "column.geojson", height_column="HeightRoof", height_unit="ft")
    assert found_m == [158.5, 18.29, 94.49]
    assert heights(MAPS / "column.geojson", height_column="none") == [35, 35, 35]
    with pytest.raises(InputError, match=r"--height-column roof: .*'bin', 'heightroof'"):
        imported(MAPS / "column.geojson", height_column="roof")


@pytest.mark.parametrize(
    "name",
    ["HOEHE", "hauteur", "b3_h_max", "BLDG_HT", "measuredHeight", "Z_MAX", "MaxHeight", "magassag"],
)
def test_heights_in_an_unknown_column_are_refused_until_it_is_named(tmp_path, name):
    path = geojson(tmp_path, **{name: [12.5, 90, 30], "Shape_Area": [90.5, 80.5, 70.5]})
    with pytest.raises(InputError, match=f"--height-column {name.lower()},"):
        imported(path)
    assert heights(path, height_column=name) == [12.5, 90, 30]


def test_levels_in_an_unknown_column(tmp_path):
    path = geojson(tmp_path, NumFloors=[2, 20, 4])
    with pytest.raises(InputError, match="--levels-column numfloors"):
        imported(path)
    assert heights(path, levels_column="NumFloors") == [13, 94, 22]


def test_known_levels_do_not_hide_a_column_of_heights(tmp_path):
    with pytest.raises(InputError, match="height_ft"):
        imported(path := geojson(tmp_path, floors=[1, 1, 1], height_ft=[100, 200, 1250]))
    assert heights(path, height_column="height_ft") == [30.48, 60.96, 381]


def test_feet_are_not_taken_for_impossible_metres(tmp_path):
    with pytest.raises(InputError, match="--height-unit ft"):
        imported(geojson(tmp_path, top=[100, 200, 1250]), height_column="top")


def test_layers_are_chosen_or_asked_for(tmp_path):
    path = tmp_path / "a.gpkg"
    table(height=[80, 20, 5]).to_file(path, layer="gebaeude")
    table(name=list("abc")).to_file(path, layer="bezirk")
    with pytest.raises(InputError, match=r"'gebaeude', 'bezirk'.*--layer"):
        imported(path)
    result = imported(path, layers=["Gebaeude"])
    assert (len(result.city), result.skipped) == (3, {"in the layer 'bezirk'": 3})
    with pytest.raises(InputError, match="no layer 'houses'"):
        imported(path, layers=["houses"])


def test_lines_of_geojson_under_any_name(tmp_path):
    lines = (MAPS / "format_lines.geojsonl").read_bytes()
    files = {
        "part.csv.gz": gzip.compress(lines),
        "a.geojson": b"\xef\xbb\xbf" + lines.replace(b"\n", b"\r\n\r\n"),
        "a.geojsons": b"".join(b"\x1e" + line for line in lines.splitlines(keepends=True)),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        assert heights(tmp_path / name) == [12.5, 35, 70.2]


def test_csv_with_semicolons_in_another_coordinate_system(tmp_path):
    shapes = table().to_crs(25832).geometry
    rows = [f"{shape.centroid.wkt};{shape.wkt};1{n},5" for n, shape in enumerate(shapes)]
    (tmp_path / "a.csv").write_text("\n".join(["centre;the_geom;Height", *rows]))
    with pytest.raises(InputError, match="--crs"):
        imported(tmp_path / "a.csv")
    city = imported(tmp_path / "a.csv", crs="EPSG:25832").city
    assert list(city.heights_m) == [10.5, 11.5, 12.5]
    assert shapely.hausdorff_distance(city.outlines, LOTS).max() < 2e-7


@pytest.mark.parametrize(("name", "heights_m"), [("format.kml", [70]), ("comma.osm", [381, 20])])
def test_a_map_in_an_archive_from_a_mac(tmp_path, name, heights_m):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(MAPS / name, f"folder/{name}")
        archive.writestr(f"__MACOSX/folder/._{name}", "junk")
    assert heights(tmp_path / "a.zip") == heights_m


def test_a_solid_has_its_height_and_a_draped_outline_has_none(tmp_path):
    floor, roof = (shapely.force_3d(shapely.box(0, 0, 20, 20), z) for z in (300, 390))
    draped = shapely.Polygon([(50, 0, 300), (70, 0, 301), (70, 20, 303)])
    shapes = [shapely.MultiPolygon([floor, roof]), shapely.MultiPolygon([draped])]
    geopandas.GeoDataFrame(geometry=shapes, crs=3857).to_file(tmp_path / "a.gpkg")
    city = imported(tmp_path / "a.gpkg").city
    assert (city.heights_m[0], city.height_sources) == (90, ["height", "estimated"])


def test_cityjson_in_lines_with_a_part_on_top_of_another(tmp_path):
    model = json.loads((MAPS / "format.city.json").read_text())
    solid = model["CityObjects"]["b1"]["geometry"][0]
    upper = solid | {"boundaries": (np.array(solid["boundaries"]) + 8).tolist()}
    part = {"type": "BuildingPart", "parents": ["b"]}
    feature = {
        "type": "CityJSONFeature",
        "CityObjects": {
            "b": {"type": "Building", "children": ["low", "high"]},
            "low": part | {"geometry": [solid]},
            "high": part | {"geometry": [upper]},
            "street": {"type": "Road"},
        },
        "vertices": [[x, y, z + lift] for lift in (500, 570) for x, y, z in model["vertices"]],
    }
    lines = [model | {"CityObjects": {}, "vertices": []}, feature]
    (tmp_path / "a.city.jsonl").write_text("\n".join(map(json.dumps, lines)))
    result = imported(tmp_path / "a.city.jsonl")
    assert (list(result.city.heights_m), result.skipped) == ([70, 140], {"not a building": 1})


@pytest.mark.parametrize(
    ("name", "reading", "count", "tallest_m", "refusal"),
    [
        ("vienna/buildings.gpkg", {"height_column": "bldg_h_max"}, 4596, 173.3, "bldg_h_max"),
        ("buildings/den_haag.city.json", {"crs": "EPSG:7415"}, 9, 9.51, "--crs"),
        ("buildings/rotterdam.city.json", {"crs": "EPSG:28992"}, 16, 18.29, "--crs"),
    ],
)
def test_real_files_that_need_an_option(world, name, reading, count, tallest_m, refusal):
    with pytest.raises(InputError, match=refusal):
        imported(world / name)
    found_m = heights(world / name, **reading)
    assert (len(found_m), max(found_m)) == (count, tallest_m)


def test_overtures_geoparquet(world):
    city = imported(world / "buildings/overture_buildings.parquet").city
    assert (len(city), city.height_sources.count("height")) == (100, 39)
    assert "Overture" in city.credit
