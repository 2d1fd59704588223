import numpy as np
import pytest

from benchmarks.outside import moving_ai
from uav_core.city.catalogue import load_city
from uav_core.city.importer import read_survey
from uav_core.clearance import room_m
from uav_core.mission.model import empty_mission
from uav_core.settings import Settings
from uav_core.support.errors import InputError
from uav_sim.cli import main

pytestmark = pytest.mark.slow

GRID = "type octile\nheight 3\nwidth 4\nmap\n@@.G\nT.SW\n...O\n"


def filled_cells(city, shape, cell_m):
    space = empty_mission(city, Settings()).space
    centres_m = (tuple((np.array(cell) + 0.5) * cell_m) for cell in np.ndindex(shape))
    return np.reshape([room_m(space, centre, 1.0) == 0 for centre in centres_m], shape), space


def write_voxels(path, is_filled, word="voxel"):
    listed = np.argwhere(is_filled ^ (word == "rev_voxel"))
    np.savetxt(path, listed, "%d", header=" ".join([word, *map(str, is_filled.shape)]), comments="")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_grid_is_imported_with_its_first_row_in_the_north(tmp_path, newline):
    source, out = tmp_path / "a.map", tmp_path / "a.geojson"
    source.write_text(GRID, newline=newline)
    assert main(["city", "import", str(source), "--cell-m", "10", "--out", str(out)]) == 0
    city = load_city(str(out))
    cells, space = filled_cells(city, (4, 3, 1), 10)
    assert cells[:, ::-1, 0].T.tolist() == [[1, 1, 0, 0], [1, 0, 0, 1], [0, 0, 0, 1]]
    assert room_m(space, (2.0, 5.0, 100.0), 9.0) == pytest.approx(2, abs=0.02)  # the edge
    assert len(city) == 2 + 4
    assert not city.is_estimated.any()


@pytest.mark.parametrize("word", ["voxel", "rev_voxel"])
def test_voxels_become_prisms_that_fill_just_them(tmp_path, word):
    is_filled = np.random.default_rng(0).random((19, 5, 6)) < 0.4
    write_voxels(tmp_path / "a.3dmap", is_filled, word)
    cells, space = filled_cells(load_city("a.3dmap", tmp_path), (19, 5, 7), 1)
    assert np.array_equal(cells[:, :, :6], is_filled)
    assert cells[:, :, 6].all()  # the lid
    assert space.cell_m < 5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("MAP\nEND", "not a Moving AI map"),
        (GRID[:-5], "has 2 rows"),
        (GRID.replace("T.SW", "T.S"), "row 1: it has 3 cells"),
        (GRID.replace("S", "é"), "'é' is none"),
        ("voxel 2 2 2\n0 0 0\n1 1\n", "line 3"),
        ("voxel 2 2 2\n0 0 2\n", "outside its size"),
        ("voxel 9999 9999 9999\n", "limit"),
        ("voxel 2 2 2000\n", "smaller --cell-m"),
    ],
)
def test_a_broken_map_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "a.map").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        read_survey(tmp_path / "a.map")


def test_the_benchmark_goes_through_gaps_of_one_cell(tmp_path):
    streets, voxels = tmp_path / "movingai-street", tmp_path / "movingai-voxel"
    streets.mkdir(), voxels.mkdir()
    rows = ["....@...."] * 3 + ["........."] + ["....@...."] * 20 + ["........."] * 4
    (streets / "a.map").write_text("type octile\nheight 28\nwidth 9\nmap\n" + "\n".join(rows))
    (streets / "a.map.scen").write_text("version 1\n0 a.map 9 28 0 6 8 6 10.485\n")
    is_filled = np.zeros((9, 40, 40), bool)
    is_filled[4, :35], is_filled[4, 5, 8] = True, False
    write_voxels(voxels / "a.3dmap", is_filled)
    (voxels / "a.3dmap.3dscen").write_text("version 1\na.3dmap\n0 5 5 8 5 5 10.485 1\n")
    figures = moving_ai.figures(tmp_path)
    assert [(own.solved, 0.9 < own.worst_length <= 1.15) for own in figures] == [(1, True)] * 3


def test_the_benchmark_sees_a_route_that_clips_a_cell():
    is_filled = np.array([[False, True], [False, False]])
    assert moving_ai.is_free(is_filled, np.array([[0.5, 0.49], [1.5, 1.5]]))
    assert not moving_ai.is_free(is_filled, np.array([[0.5, 0.51], [1.5, 1.5]]))
    assert not moving_ai.is_free(is_filled, np.array([[0.5, 0.5], [-0.1, 0.5]]))
