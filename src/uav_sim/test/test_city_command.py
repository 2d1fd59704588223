"""When `uav city import` takes terrain, and what it says of it."""

import numpy as np
import pytest

from uav_core.city.catalogue import load_city
from uav_core.city.importer import read_survey
from uav_core.city.sources import download, terrain_tiles
from uav_sim.cli import main

BOX = "--bbox=71.43,51.16,71.435,51.165"


@pytest.fixture
def fetched(tmp_path, monkeypatch):
    """Stand in for both services, and list the tiles that are asked for."""
    (tmp_path / "flat.geojson").write_bytes(load_city("astana").geojson)
    (tmp_path / "N51E071.hgt").write_bytes(np.full((1201, 1201), 347, ">i2").tobytes())
    asked = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        download, "download_area", lambda *_: read_survey(tmp_path / "flat.geojson")
    )
    monkeypatch.setattr(
        terrain_tiles, "_download", lambda *tile: asked.append(tile[:2]) or tmp_path / "N51E071.hgt"
    )
    return asked


@pytest.mark.parametrize(
    ("words", "tiles", "said"),
    [
        ([], [(51, 71)], "347 to 347 m above sea level, a relief of 0 m. Credit: Mapzen"),
        (["--no-terrain"], [], "the ground is flat"),
        (["--terrain", "N51E071.hgt"], [], "Credit: N51E071.hgt"),
        (["flat.geojson"], [], "the ground is flat"),
        (["flat.geojson", "--terrain", "N51E071.hgt"], [], "347 to 347 m"),
    ],
)
def test_only_a_download_fetches_terrain(fetched, capsys, words, tiles, said):
    assert main(["city", "import", *words, BOX, "--out", "a.geojson"]) == 0
    assert (fetched, said in capsys.readouterr().out) == (tiles, True)
    assert (load_city("a.geojson").terrain is None) == ("flat" in said)
