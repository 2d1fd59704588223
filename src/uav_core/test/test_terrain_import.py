"""Terrain from `.hgt` tiles and GeoTIFF, and its way through a city file."""

import gzip
import json
import zipfile
from dataclasses import replace

import numpy as np
import pyproj
import pytest
import rasterio
import shapely

from uav_core.city.catalogue import load_city
from uav_core.city.frame import Frame
from uav_core.city.importer import import_city, read_survey
from uav_core.city.model import City
from uav_core.city.mosaic import with_terrain
from uav_core.city.outlines import wrapped
from uav_core.city.sources.dem import open_tiles
from uav_core.support import limits
from uav_core.support.errors import InputError

LON, LAT, STEP = 10.5, 50.5, 0.0005


def town(lon=LON, lat=LAT, half=0.01):
    house = shapely.box(0, 0, 10, 10)
    city = City.from_outlines_m(Frame(lat, lon), ["1"], [house], np.ones(1), np.zeros(1))
    ground = shapely.box(lon - half, lat - half, lon + half, lat + half)
    return replace(city, ground=wrapped([ground])[0])


def on(city, *paths, unit=None):
    with open_tiles(paths, unit) as tiles:
        return with_terrain(city, tiles)[0]


def slope_m(lon, lat):
    return 2000 + 1200 * (lon - LON) + 2400 * (lat - LAT)


def hgt(west, south, heights=slope_m):
    lon, lat = np.meshgrid(west + np.linspace(0, 1, 1201), south + np.linspace(1, 0, 1201))
    return np.rint(heights(lon, lat)).astype(">i2").tobytes()


def geotiff(path, heights=slope_m, crs="EPSG:4326", step=STEP, dtype="float32", **stated):
    """Write 100 by 100 cells around the town."""
    to_own = pyproj.Transformer.from_crs(4326, crs, always_xy=True)
    x, y = to_own.transform(LON, LAT)
    offsets = (np.arange(100) - 50) * step
    values = heights(*to_own.transform(*np.meshgrid(x + offsets, y - offsets), direction="INVERSE"))
    transform = rasterio.Affine(step, 0, x - 50.5 * step, 0, -step, y + 50.5 * step)
    with rasterio.open(path, "w", "GTiff", 100, 100, 1, crs, transform, dtype) as file:
        for name, value in stated.items():
            setattr(file, name, value)
        file.write(values.astype(dtype), 1)
    return path


def error_m(city, truth=slope_m):
    west, south = city.frame.lon - 0.0093, city.frame.lat - 0.0071
    spots = [(west + n * 0.00093, south + n * 0.00071) for n in range(20)]
    return max(abs(city.terrain.amsl_m(*spot) - truth(*spot)) for spot in spots)


def but(value, lon=LON, lat=LAT, reach=STEP / 2):
    return lambda x, y: np.where(np.hypot(x - lon, y - lat) < reach, value, slope_m(x, y))


@pytest.mark.parametrize("name", ["n50e010 (1).hgt", "N50E010.hgt.gz", "tiles.zip"])
def test_a_tile_plain_or_packed_keeps_its_own_grid(tmp_path, name):
    path, content = tmp_path / name, hgt(10, 50)
    if name.endswith("zip"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("M32/N50E010.hgt", content)
            archive.writestr("__MACOSX/._N50E010.hgt", "")
    else:
        path.write_bytes(gzip.compress(content, 1) if name.endswith("gz") else content)
    city = on(town(), path)
    assert error_m(city) < 0.01
    assert (city.terrain.lon_step, city.terrain.credit) == (pytest.approx(1 / 1200), name)
    assert shapely.box(*city.terrain.bounds).covers(city.ground.buffer(0.004))


@pytest.mark.parametrize(("lon", "names"), [(11, "E010 E011"), (180, "E179 W180")])
def test_tiles_join_at_their_seam_and_one_alone_is_refused(tmp_path, lon, names):
    def heights(x, y):
        return slope_m(x - lon + LON, y)

    paths = [tmp_path / f"N50{name}.hgt" for name in names.split()]
    for path, west in zip(paths, (lon - 1, lon), strict=True):
        path.write_bytes(hgt(west, 50, heights))
    assert error_m(on(town(lon), *paths), heights) < 0.01
    with pytest.raises(InputError, match=r"does not cover 4\d.*% of the city"):
        on(town(lon), paths[0])


@pytest.mark.parametrize(
    ("factor", "options"),
    [
        (1, {"crs": "EPSG:32632", "step": 40}),
        (1, {"crs": "EPSG:3857", "step": 60}),
        (1, {"crs": "EPSG:31467", "step": 40}),  # north first, on another datum
        (1 / 0.3048, {"units": ["ft"]}),
        (1 / 0.3048, {"crs": "EPSG:32632+8228", "step": 40}),
        (10, {"dtype": "uint16", "scales": [0.1]}),
    ],
)
def test_a_geotiff_in_any_system_and_unit(tmp_path, factor, options):
    path = geotiff(tmp_path / "a.tif", lambda *at: factor * slope_m(*at), **options)
    assert error_m(on(town(), path)) < 0.15


def test_a_system_in_feet_leaves_the_unit_of_heights_open(tmp_path):
    crs = "+proj=utm +zone=32 +datum=WGS84 +units=ft"
    path = geotiff(tmp_path / "a.tif", lambda *at: slope_m(*at) / 0.3048, crs, 150)
    with pytest.raises(InputError, match="--terrain-unit"):
        on(town(), path)
    assert error_m(on(town(), path, unit="ft")) < 0.15


@pytest.mark.parametrize(
    ("heights", "stated"),
    [
        (but(0, reach=0.003), {"nodata": 0}),
        (but(np.nan, reach=0.003), {}),
        (but(-9999, reach=0.003), {}),
        (but(-3e38, reach=0.003), {}),
        (but(1800), {}),  # a false pit
    ],
)
def test_voids_and_pits_are_filled_from_around_them(tmp_path, heights, stated):
    assert error_m(on(town(), geotiff(tmp_path / "a.tif", heights, **stated))) < 0.5


def test_the_finer_tile_counts_and_the_coarser_fills_its_voids(tmp_path):
    fine = geotiff(tmp_path / "fine.tif", but(np.nan, reach=0.003))
    coarse = geotiff(tmp_path / "coarse.tif", lambda *at: slope_m(*at) + 5, step=3 * STEP)
    terrain = on(town(), coarse, fine).terrain
    found_m = [terrain.amsl_m(lon, LAT) - slope_m(lon, LAT) for lon in (LON, LON + 0.005)]
    assert found_m == pytest.approx([5, 0], abs=0.1)


@pytest.mark.parametrize(("town_m", "water_m"), [(8, 0), (-25, -25)])
@pytest.mark.parametrize("sea_m", [-60, np.nan])
def test_the_sea_is_not_its_floor(tmp_path, town_m, water_m, sea_m):
    def coast(lon, _):
        return np.where(lon > LON + 0.002, sea_m, np.where(lon > LON + 0.001, water_m, town_m))

    terrain = on(town(), geotiff(tmp_path / "a.tif", coast)).terrain
    assert [terrain.amsl_m(x, LAT) for x in (LON, LON + 0.009)] == pytest.approx([town_m, water_m])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"heights": but(np.nan, reach=1)}, "no heights for 100%"),
        ({"heights": but(np.nan, lon=LON + 0.03, reach=0.03)}, "too large to fill"),
        ({"dtype": "uint8"}, "picture"),
        ({"step": STEP / 10}, "does not cover"),
        ({"step": 0.1}, "too coarse"),
    ],
)
def test_unusable_terrain_is_refused(tmp_path, options, cause):
    with pytest.raises(InputError, match=rf"a\.tif: .*{cause}"):
        on(town(), geotiff(tmp_path / "a.tif", **options))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("N50E010.hgt", b"\0" * 5000, "not a whole"),
        ("N50E010.hgt.gz", b"nonsense", "gzip"),
        ("hills.hgt", b"", "only its name"),
        ("a.tif", b"<VRTDataset rasterXSize='9' rasterYSize='9'/>", "not a whole"),
        ("a.zip", b"PK\5\6" + b"\0" * 18, "holds no"),
        ("a.png", b"", "not a known kind"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        on(town(), tmp_path / name)


def test_a_truncated_or_oversized_file_is_refused(tmp_path, monkeypatch):
    path = geotiff(tmp_path / "a.tif")
    (tmp_path / "b.tif").write_bytes(path.read_bytes()[:9000])
    with pytest.raises(InputError, match=r"b\.tif: not a whole"):
        on(town(), tmp_path / "b.tif")
    monkeypatch.setattr(limits, "TERRAIN_NODES", 1000)
    with pytest.raises(InputError, match="limit of 1,000 heights"):
        on(town(), path)


def test_a_city_file_keeps_its_terrain_however_it_is_saved_or_cropped(tmp_path):
    valley, path = replace(load_city("valley"), clearings=["trees at A"]), tmp_path / "a.geojson"
    document = json.loads(valley.geojson)
    path.write_text(json.dumps(document, indent=2, sort_keys=True))
    assert load_city(str(path)).geojson == valley.geojson
    cropped = import_city(read_survey(path), shapely.box(0.001, 0.001, 0.008, 0.009)).city
    assert cropped.origin_amsl_m == valley.origin_amsl_m
    assert cropped.terrain.amsl_m(0.005, 0.005) == valley.terrain.amsl_m(0.005, 0.005)
    assert cropped.landmarks
    assert "wire" in map(cropped.kind, range(len(cropped)))

    document["uav_city"]["terrain"]["heights"] = "AAAA"
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match="is broken"):
        load_city(str(path))
    del document["uav_city"]
    path.write_text(json.dumps(document))
    assert load_city(str(path)).kinds == valley.kinds
    assert "has lost" in read_survey(path).notes[0]


def test_cropping_a_large_city_trims_its_terrain_without_moving_it(tmp_path):
    (tmp_path / "N50E010.hgt").write_bytes(hgt(10, 50))
    whole = on(town(half=0.2), tmp_path / "N50E010.hgt")
    (tmp_path / "a.geojson").write_bytes(whole.geojson)
    cropped = import_city(read_survey(tmp_path / "a.geojson"), town().ground).city
    assert cropped.terrain.decimetres.size < whole.terrain.decimetres.size / 10
    assert error_m(cropped) < 0.01


@pytest.mark.parametrize(
    ("name", "spots"),
    [
        (
            "N42E001.hgt.zip",
            [(42.5075, 1.5217, 1036), (42.5425, 1.7333, 2106), (42.5675, 1.6, 1562)],
        ),
        ("N49E011.hgt.zip", [(49.98, 11.6, 366), (49.51, 11.28, 322)]),
        ("N50E011.hgt.zip", [(50.02, 11.5, 351), (50.04, 11.6, 394)]),
        (
            "andorra_utm31.tif",
            [(42.5075, 1.5217, 1037.4), (42.5425, 1.7333, 2104.9), (42.5675, 1.6, 1566.7)],
        ),
        (
            "san_francisco_3dep.tif",
            [(37.793, -122.415, 106.2), (37.801, -122.418, 66.9), (37.79, -122.395, 4.1)],
        ),
        (
            "sf_downtown_1.tif",
            [(37.792, -122.408, 74), (37.795, -122.405, 36), (37.798, -122.407, 27)],
        ),
        (
            "sf_downtown_2.tif",
            [(37.7929, -122.4012, 48), (37.7953, -122.3997, 56), (37.7976, -122.3983, 13)],
        ),
        (
            "los_angeles_copernicus_geoid.tif",
            [(34, -118, 295.9), (34.03, -118.03, 87.3), (33.97, -117.97, 311.6)],
        ),
        (
            "los_angeles_copernicus_ellipsoid.tif",
            [(34, -118, 261), (34.03, -118.03, 52.5), (33.97, -117.97, 276.6)],
        ),
        ("hobart_mga55.tif", [(-42.7, 147.1, 749), (-42.75, 147.2, 70), (-42.8, 147.15, 110)]),
    ],
)
def test_real_files_give_the_height_of_the_cell_at_each_spot(world, name, spots):
    with rasterio.open(world / "terrain" / name) as raster:
        to_own = pyproj.Transformer.from_crs(4326, raster.crs, always_xy=True)
        middles = [raster.xy(*raster.index(*to_own.transform(lon, lat))) for lat, lon, _ in spots]
    for middle, (*_, height_m) in zip(middles, spots, strict=True):
        lon, lat = to_own.transform(*middle, direction="INVERSE")
        city = on(town(lon, lat, 0.0002), world / "terrain" / name)
        slack_m = 0.11 if raster.crs.is_geographic else 1.5
        assert city.origin_amsl_m == pytest.approx(height_m, abs=slack_m)
