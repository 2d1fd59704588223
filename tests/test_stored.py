"""What users stored with a released version opens whole. The files are in `stored/`."""

import shutil

import numpy as np
import pytest
import yaml

from support import ROOT, mission_of, result_of, table_of, uav, write_scenario
from uav_core.city.catalogue import load_city
from uav_core.mission.model import Mission
from uav_core.scenario.loading import load_scenario
from uav_core.scenario.overrides import Overrides
from uav_sim import api
from uav_sim.evaluation.store import Variant, scores_in, stored_request

STORED = ROOT / "tests/stored/0.1.0"


def holds(new, old):
    """Tell whether a document says all that an older one said. It may have gained keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_bag_gives_the_report_that_it_gave(tmp_path):
    done = uav("report", STORED / "run", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    for name in ("trajectories.csv", "flights.csv"):
        assert holds(table_of(tmp_path / name), table_of(STORED / "run" / name))
    released = result_of(STORED / "run")
    del released["version"]
    assert holds(result_of(tmp_path), released)
    (flown,) = api.read_bag(STORED / "run")
    assert np.isfinite(flown.samples["executed_action"]).all(axis=1).sum() == len(flown.samples) - 3


def test_a_city_keeps_its_buildings_and_origin():
    city = load_city(str(STORED / "city.geojson"))
    assert city.heights_m.tolist()[:2] + city.min_heights_m.tolist()[3:] == [40, 31, 30]
    assert city.height_sources == ["height", "levels", "estimated", "height"]
    assert (city.frame.lat, city.frame.lon) == (50.0002, 8.0002)


def test_a_scenario_gives_the_flights_that_it_gave_and_they_arrive(tmp_path):
    shutil.copy(STORED / "run/mission.json", tmp_path)
    shutil.copy(STORED / "city.geojson", tmp_path)
    released, spec = Mission.load(tmp_path).spec, load_scenario(STORED / "scenario.yaml").spec
    (episode,), (flown,) = spec.episodes, released.episodes
    unplanned = [f.model_copy(update={"slot_s": 0, "level_m": 0}) for f in flown.flights]
    assert (list(episode.flights), spec.zones) == (unplanned, released.zones)
    assert (episode.intruders, episode.changes) == (flown.intruders, flown.changes)
    result = api.fly(STORED / "scenario.yaml").result
    assert result["all_success"]
    assert result["unmapped_m"] > 0  # its depot lies beyond the outermost building


def test_only_a_scenario_that_leaves_an_old_citys_map_gets_a_margin(tmp_path):
    city = str(STORED / "city.geojson")
    for goal_m, is_fenced in (([100, 90, 60], True), ([-40, 90, 60], False)):
        assert mission_of(tmp_path, [([0, 90, 60], goal_m)], city=city).is_fenced == is_fenced


def test_a_runs_settings_keep_their_values():
    file = STORED / "run/settings.yaml"
    settings = Overrides(file).settings()
    stored = yaml.safe_load(file.read_bytes())
    del stored["tracker"]["escape_s"], stored["tracker"]["escape_m"]  # nothing escapes any more
    assert holds({name: dict(section) for name, section in settings}, stored)


@pytest.mark.parametrize("algorithm", ["td3", "apf-maddpg"])
def test_weights_of_each_kind_fly(tmp_path, algorithm):
    flat = {"airspace": {"floor_m": 20, "ceiling_m": 20}, "world": {"max_steps": 30}}
    flights = [([0, 0, 20], [60, 0, 20]), ([40, 9, 20], [0, 9, 20])]
    weights = str(STORED / algorithm / "policy.safetensors")
    samples = api.fly(write_scenario(tmp_path, flights, **flat), weights).samples
    steered = samples["wanted_action"] - samples["reference_action"]
    assert 0 < np.nanmax(np.abs(steered)) < np.inf


@pytest.mark.parametrize(("algorithm", "updates"), [("td3", 20), ("apf-maddpg", 10)])
def test_a_training_resumes_from_its_checkpoint(tmp_path, algorithm, updates):
    pytest.importorskip("torch")
    folder = shutil.copytree(STORED / algorithm, tmp_path / "training")
    repeated = "--set=vehicle.max_accel_mps2=" + ("5" if algorithm == "td3" else "2.5")
    done = uav("train", algorithm, "--resume", repeated, "--steps", updates + 5, "--out", folder)
    assert done.returncode == 0, done.stderr
    assert [v["updates"] for v in result_of(folder)["validations"]] == [updates, updates + 5]


def test_an_evaluations_scores_keep_every_figure(tmp_path):
    folder = shutil.copytree(STORED / "evaluation", tmp_path / "evaluation")
    assert stored_request(folder)["--controller"] == ["teacher"]
    keys = [("crossing", Variant("teacher", shield)) for shield in (False, True)]
    with scores_in(folder, keys) as stored:
        scores = np.concatenate([block for key in keys for block in stored.blocks(key)])
    rows = table_of(folder / "episodes.csv")
    names = rows[0].keys() & scores.dtype.names
    assert (len(scores), len(names), np.isnan(scores["in_time"]).all()) == (4, 28, True)
    for name in names:
        written = [float(row[name] or "nan") for row in rows]
        assert scores[name] == pytest.approx(written, rel=1e-4, abs=1e-4, nan_ok=True)
