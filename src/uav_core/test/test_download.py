"""Downloads, against a loopback server that answers as Nominatim and Overpass do."""

import gzip
import json
import os
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs

import numpy as np
import pytest
import shapely

from uav_core.city.importer import import_city, read_survey
from uav_core.city.sources.download import download_area, download_place
from uav_core.city.sources.terrain_tiles import with_downloaded_terrain
from uav_core.support.errors import InputError

AREA = shapely.box(10.0, 50.0, 10.01, 50.01)
CORNERS = [(10.001, 50.001), (10.002, 50.001), (10.002, 50.002), (10.001, 50.002)]
ELEMENTS = [
    *({"type": "node", "id": n, "lon": x, "lat": y} for n, (x, y) in enumerate(CORNERS, 1)),
    {
        "type": "way",
        "id": 7,
        "nodes": [1, 2, 3, 4, 1],
        "tags": {"building": "yes", "height": "21 m"},
    },
    {
        "type": "way",
        "id": 8,
        "nodes": [1, 2, 3, 1],
        "tags": {"building:part": "yes", "height": "60"},
    },
]


def match(shape, name="Testheim", importance=0.5):
    place = {
        "osm_type": "relation",
        "osm_id": 1,
        "lat": "50",
        "lon": "10",
        "importance": importance,
    }
    return place | {
        "display_name": name,
        "boundingbox": ["50", "50.01", "10", "10.01"],
        "geojson": shape.__geo_interface__,
    }


@pytest.fixture
def server(tmp_path, monkeypatch):
    state = SimpleNamespace(
        places=[match(AREA)], answer={"elements": ELEMENTS}, status=200, asked=0
    )
    state.tiles, state.tile = [], gzip.compress(np.full((1201, 1201), 321, ">i2").tobytes())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/skadi/"):
                return self.reply(state.places)
            state.tiles.append(self.path)
            self.send_response(200 if state.tile else 404)
            self.end_headers()
            return self.wfile.write(state.tile)

        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"])).decode()
            state.query = parse_qs(form)["data"][0]
            self.reply(state.answer)

        def reply(self, content):
            state.asked += 1
            self.send_response(state.status)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        for name in ("UAV_NOMINATIM_URL", "UAV_OVERPASS_URL"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{http.server_port}")
        monkeypatch.setenv("UAV_TERRAIN_URL", f"http://127.0.0.1:{http.server_port}/skadi")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        http.shutdown()


def test_a_place_is_downloaded_once_and_then_cached(server):
    cities = [import_city(download_place("Testheim")).city for _ in range(2)]
    assert (cities[0].ids, list(cities[0].heights_m)) == (["way/7", "way/8"], [21, 60])
    assert (cities[1].geojson, server.asked) == (cities[0].geojson, 2)


@pytest.mark.parametrize(
    ("places", "cause"),
    [([], "no match"), ([match(AREA.centroid)], "not an area"), ([match(AREA.buffer(2))], "limit")],
)
def test_a_place_that_gives_no_usable_area(server, places, cause):
    server.places = places
    with pytest.raises(InputError, match=f"Testheim.*{cause}"):
        download_place("Testheim")


@pytest.mark.parametrize(
    ("status", "answer", "cause"),
    [
        (200, {"elements": []}, "no buildings"),
        (429, {}, "busy"),
        (504, {}, "busy"),
        (403, {}, "refused"),
        (200, {"elements": ELEMENTS, "remark": "runtime error: out of memory"}, "did not finish"),
    ],
)
def test_a_bad_answer_is_explained_at_once(server, status, answer, cause):
    server.status, server.answer = status, answer
    with pytest.raises(InputError, match=cause):
        download_area(AREA, "--bbox")
    assert server.asked == 1


def test_an_empty_answer_is_not_remembered(server):
    server.answer = {"elements": []}
    with pytest.raises(InputError):
        download_area(AREA, "--bbox")
    server.answer = {"elements": ELEMENTS}
    assert len(download_area(AREA, "--bbox").footprints) == 2


def test_no_network(server, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("UAV_OVERPASS_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(InputError, match=r"cannot reach 127\.0\.0\.1"):
            download_area(AREA, "--bbox")


def test_an_answer_gives_the_same_city_by_download_as_from_a_file(server, tmp_path):
    def relation(number, kind, *members):
        listed = [{"type": "way", "ref": way, "role": role} for way, role in members]
        tags = {"type": kind, "building": "yes", "height": "30"}
        return {"type": "relation", "id": number, "members": listed, "tags": tags}

    mast = {"type": "node", "id": 5, "lon": 10.005, "lat": 50.005, "tags": {"man_made": "mast"}}
    server.answer = {
        "elements": [
            *ELEMENTS,
            mast,
            {"type": "way", "id": 9, "nodes": [1, 2, 3]},
            relation(1, "building", (7, "outline")),
            relation(2, "multipolygon", (9, "outer")),
            relation(3, "multipolygon", (7, "outer"), (404, "outer")),
        ]
    }
    (tmp_path / "answer.json").write_text(json.dumps(server.answer))
    saved = import_city(read_survey(tmp_path / "answer.json")).city
    downloaded = import_city(download_area(AREA, "--bbox")).city
    assert (len(saved), downloaded.ids) == (6, saved.ids)
    assert list(downloaded.outlines) == list(saved.outlines)
    assert downloaded.ground.equals(AREA)
    assert "mast" in server.query


def asked_area(query):
    rings = [list(map(float, ring.split())) for ring in re.findall(r'poly:"([^"]+)"', query)]
    return shapely.union_all([shapely.Polygon(zip(r[1::2], r[::2], strict=True)) for r in rings])


@pytest.mark.parametrize(
    "place",
    [
        shapely.union_all(
            [AREA, shapely.box(11, 51, 11.01, 51.01), shapely.box(9, 51, 9.01, 51.01)]
        ),
        AREA.centroid.buffer(0.1, 500).difference(shapely.Point(10.04, 50).buffer(0.09, 500)),
    ],
    ids=["islands", "crescent"],
)
def test_the_query_covers_the_place_and_little_more(server, place):
    server.places = [match(place)]
    assert download_place("Testheim").ground.equals(place)
    asked = asked_area(server.query)
    assert asked.buffer(1e-7).covers(place)
    assert asked.area < 1.1 * place.area


def test_the_limit_counts_what_would_be_asked_for(server):
    server.places = [match(AREA.centroid.buffer(0.5).exterior.buffer(0.001))]
    with pytest.raises(InputError, match="limit of 1,000 km²"):
        download_place("Testheim")
    assert server.asked == 1


def test_the_user_hears_which_place_was_matched_and_which_were_not(server):
    server.places = [
        match(AREA, "Testheim, Hill", 0.2),
        match(AREA.centroid, "Testheim, Capital", 0.9),
        match(AREA, "Testheim, Dale", 0.4),
    ]
    download_place("Testheim", tell=(lines := []).append)
    assert re.search("Matched +Testheim, Dale.*Capital, is only a point.*taken.*Hill", str(lines))


def test_the_cache_expires(server, tmp_path):
    download_place("Testheim")
    for file in tmp_path.rglob("*.json"):
        os.utime(file, (file.stat().st_mtime - 25 * 3600,) * 2)
    server.answer = {"elements": ELEMENTS[:-1]}
    assert len(download_area(AREA, "--bbox").footprints) == 1
    assert len(list(tmp_path.rglob("*.json"))) == 1


def test_wires_woods_and_streets_are_asked_for_and_read(server):
    def way(number, corners, **tags):
        geometry = [{"lon": x, "lat": y} for x, y in corners]
        return {"type": "way", "id": number, "geometry": geometry, "tags": tags}

    server.answer["elements"] = [
        *ELEMENTS,
        way(20, CORNERS[:3], power="line"),
        way(21, [*CORNERS, CORNERS[0]], landuse="forest"),
        way(22, CORNERS[:2], highway="primary", name="Ring"),
    ]
    city = import_city(download_area(AREA, "--bbox")).city
    assert sorted(city.kinds.values()) == ["trees", "wire", "wire"]
    assert [own["properties"]["name"] for own in city.landmarks] == ["Ring"]
    assert re.search("minor_line.*gondola.*wood.*forest.*primary.*out geom", server.query)


def test_terrain_is_fetched_once_for_each_tile_and_credited(server):
    flat = import_city(download_area(AREA, "--bbox")).city
    city = [with_downloaded_terrain(flat)[0] for _ in range(2)][1]
    names = ["N49/N49E009", "N49/N49E010", "N50/N50E009", "N50/N50E010"]
    assert server.tiles == [f"/skadi/{name}.hgt.gz" for name in names]
    assert city.origin_amsl_m == pytest.approx(321)
    assert "U.S. Geological Survey" in city.terrain.credit


@pytest.mark.parametrize(("tile", "cause"), [(b"", "HTTP 404"), (b"<html>", "not a whole tile")])
def test_a_failed_terrain_download_is_explained_and_not_remembered(server, tile, cause):
    flat, good = import_city(download_area(AREA, "--bbox")).city, server.tile
    server.tile = tile
    with pytest.raises(InputError, match=f"{cause}.*--no-terrain"):
        with_downloaded_terrain(flat)
    server.tile = good
    assert with_downloaded_terrain(flat)[0].terrain
