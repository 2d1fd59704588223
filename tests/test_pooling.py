"""Evaluations over several seeds, and their charts and LaTeX tables."""

import html
import re
import shlex
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from support import ROOT, result_of, table_of, uav
from uav_core.plugins.loader import shipped_weights
from uav_core.support.errors import InputError
from uav_sim.analysis.scores import SCORE
from uav_sim.evaluation.charts import write_charts
from uav_sim.evaluation.labels import intervals_in_words, short_names
from uav_sim.evaluation.latex import write_latex
from uav_sim.evaluation.ranking import ranking
from uav_sim.evaluation.seeds import Seeds
from uav_sim.evaluation.store import Variant, scores_in
from uav_sim.evaluation.tables import comparison_rows, seed_rows, table_rows

TRAININGS = {name: {seed: f"{name}{seed}" for seed in range(3)} for name in "ab"}


def made_up(controllers, seeds, **metrics):
    """Return tables of 100 episodes a pass. A metric gives its values for a pass."""
    keys = [("case", Variant(name, True)) for name in controllers]
    with scores_in(None, keys, seeds=seeds) as scores:
        for _, variant in keys:
            for own in seeds.passes(variant.controller):
                block = np.zeros(100, SCORE)
                block["all_success"] = block["hard_safe"] = 1
                for name, values in metrics.items():
                    block[name] = values(own)
                scores.add("case", 0, {variant.flown_in(own): block}, own.task_seed)
        return table_rows(scores), comparison_rows(scores), seed_rows(scores), ranking(scores)


def interval(row, name):
    return row[f"{name}_low"], row[f"{name}_high"]


def students(values):
    return stats.t.interval(0.95, len(values) - 1, np.mean(values), stats.sem(values))


def wilsons(hits, count):
    return tuple(stats.binomtest(hits, count).proportion_ci(method="wilson"))


def test_each_interval_is_across_the_seeds_that_its_row_names():
    times = {"a0": 1.0, "a1": 2.0, "a2": 6.0, "b0": 3.0, "b1": 9.0, "b2": 4.0, "rule": 0.5}
    (a, _, rule), (b_to_a, rule_to_a, _), seeds, _ = made_up(
        ["a", "b", "rule"],
        Seeds((4, 7), TRAININGS),
        added_time=lambda own: times[own.controller] + own.task_seed + np.linspace(-1, 1, 100),
    )
    assert (a["intervals_across"], a["seeds"], a["episodes"]) == ("training seeds", 3, 600)
    assert (rule["intervals_across"], rule["seeds"], rule["episodes"]) == ("task seeds", 2, 200)
    assert [row["added_time"] for row in seeds[:3]] == pytest.approx([6.5, 7.5, 11.5])
    assert interval(a, "added_time") == pytest.approx(students([6.5, 7.5, 11.5]))
    assert interval(rule, "added_time") == pytest.approx(students([4.5, 7.5]))
    assert interval(rule_to_a, "added_time") == pytest.approx(students([-0.5, -1.5, -5.5]))
    welch = stats.ttest_ind([3, 9, 4], [1, 2, 6], equal_var=False).confidence_interval()
    assert interval(b_to_a, "added_time") == pytest.approx(tuple(welch))


def test_task_seeds_pair_a_difference():
    times = {"x": [1, 20, 300], "y": [2, 22, 304]}
    _, (row,), _, _ = made_up(
        "xy", Seeds((0, 1, 2)), added_time=lambda own: times[own.controller][own.task_seed]
    )
    assert interval(row, "added_time") == pytest.approx(students([1, 2, 4]))


def test_seeds_that_agree_make_no_share_certain_and_shared_episodes_count_once():
    (a, rule), (difference,), _, standings = made_up(["a", "rule"], Seeds((0, 1), TRAININGS))
    for row in (a, rule):
        assert interval(row, "all_success") == pytest.approx(wilsons(200, 200))
        assert interval(row, "collision") == pytest.approx(wilsons(0, 200))
    assert difference["all_success_low"] < 0 < difference["all_success_high"]
    assert [own.clean[1:] for own in standings] == [pytest.approx(wilsons(200, 200))] * 2


def test_seeds_that_differ_keep_a_share_within_0_and_1_and_rank_by_their_share_of_failures():
    hits = {"a0": 100, "a1": 100, "a2": 10, "rule": 60}
    (a, _), _, _, standings = made_up(
        ["a", "rule"],
        Seeds((), TRAININGS),
        all_success=lambda own: np.arange(100) < hits[own.controller],
    )
    assert (a["all_success"], *interval(a, "all_success")) == pytest.approx((0.7, 0, 1))
    assert [(own.variant.controller, own.failed) for own in standings] == [("a", 90), ("rule", 40)]


def test_one_seed_is_no_list_of_seeds_and_an_unfinished_training_is_refused(tmp_path):
    with pytest.raises(InputError, match="two seeds or more"):
        Seeds.of([], [5])
    (tmp_path / "seed-0").mkdir()
    with pytest.raises(InputError, match=r"seed-0: this folder has no policy\.safetensors"):
        Seeds.of([str(tmp_path)], None)


def test_users_text_stays_text_in_tables_and_charts(tmp_path):
    odd = ["[*]_a&b%c#$x^2$~{\\input{x}|<b>.py", "_m.py(side='$l')", "_m.py(side='r&')", "_m.py"]
    rows, _, seeds, _ = made_up(odd, Seeds((0, 1)), added_time=lambda own: -0.1 * own.task_seed)
    notes = intervals_in_words(Seeds((0, 1)), odd)
    write_latex(tmp_path, rows, ["all_success", "added_time"], notes)
    for name, columns in (("table.tex", 3), ("tables/added_time.tex", 2)):
        text = (tmp_path / name).read_text().split("\n", 1)[1]
        assert r"{[}{*}{]}\_a\&b\%c\#\$x\textasciicircum{}2\$\textasciitilde{}\{" in text
        assert r"\input" not in text
        assert r"$-$5.0\%" in text
        assert r"95\% intervals across 2 task seeds" in text
        bare = re.sub(r"\\[&%$#_{}]|\$-\$", "", text.replace("\\\\", "\\\\ "))
        assert bare.count("{") == bare.count("}")
        assert not set(bare) & set("%$#_^~")
        assert {line.count("&") for line in bare.splitlines()} == {0, columns - 1}

    (chart,) = write_charts(tmp_path, rows, seeds, ["added_time"], notes)
    texts = {own.text for own in ElementTree.parse(tmp_path / f"{chart.place}.svg").iter()}
    assert chart.place == "charts/added_time-by-side"
    assert {f"{odd[0][:-3]} + shield", "_m + shield", "_m() + shield"} <= texts
    assert {"$l", "r&", "side", "Added time"} <= texts


def test_short_names_never_make_two_controllers_alike():
    names = ["a/policy.safetensors", "b/policy.safetensors", "c/d.py:Own(x='e/f')", "runs/mine/"]
    assert list(short_names(names).values()) == [*names[:2], "Own(x='e/f')", "mine"]


@pytest.mark.slow
def test_the_documented_example_gives_a_table_and_a_figure_over_five_seeds(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    section = (ROOT / "docs/controllers.md").read_text(encoding="utf-8").split("## From a")[1]
    run, evaluate = (shlex.split(line) for line in re.findall(r"^\./uav (.*)", section, re.M))
    assert uav(*run, "--engine=direct", cwd=tmp_path).returncode == 0
    done = uav(*evaluate, "--episodes=1", "--case=crossing", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    table, figure = (tmp_path / name for name in re.findall(r"`(study/.*?)`", section))
    assert r"keep\_right(alert\_m=60) + shield" in table.read_text()
    assert "across 5 task seeds" in table.read_text()
    assert b"/CIDFontType2" in figure.read_bytes()  # publishers refuse Type 3 fonts
    rows = [row for row in result_of(tmp_path / "study")["rows"] if not row["shield"]]
    assert [row["parameter_alert_m"] for row in rows] == [30, 60, 90, None]
    assert rows[0]["min_separation_m"] < rows[2]["min_separation_m"]
    seeds = table_of(tmp_path / "study/seeds.csv")[:5]
    assert len({row["flight_time_s"] for row in seeds}) == 5


@pytest.mark.slow
def test_a_trainings_folder_pools_its_seeds_resumes_and_flies_its_worst_episode_again(tmp_path):
    for seed, name in (("seed-0", "td3"), ("seed-10", "ddpg"), ("", "td3")):
        (tmp_path / "own" / seed).mkdir(parents=True, exist_ok=True)
        shutil.copy(shipped_weights(name), tmp_path / "own" / seed / "policy.safetensors")
    words = shlex.split("evaluate stress --case crossing --episodes 1 --seeds 3,4 --no-shield")
    words += ["--controller=own", "--controller=ddpg", "--record", "--out=e"]
    done = uav(*words, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert len(list((tmp_path / "e/bags").iterdir())) == 6
    episodes = table_of(tmp_path / "e/episodes.csv")
    least = {(r["training_seed"], r["task_seed"]): r["min_separation_m"] for r in episodes}
    assert least["0", "4"] != least["10", "4"] == least["", "4"] != least["", "3"]

    page = html.unescape((tmp_path / "e/report.html").read_text(encoding="utf-8"))
    assert "across 2 training seeds: own. 95% intervals across 2 task seeds: ddpg." in page
    again = re.findall(r"<code>uav (.*?)</code>", page)[0]
    seeds = re.search(r"seed-(\d+)/policy.* --seed (\d)", again).groups()
    uav(*shlex.split(again), "--out", tmp_path / "one")
    flown_m = result_of(tmp_path / "one")["min_separation_m"]
    assert flown_m == pytest.approx(float(least[seeds]), abs=1e-4)

    assert "Flying 0 episodes" in uav(*words, "--resume", cwd=tmp_path).stdout
    shutil.copy(shipped_weights("bc"), tmp_path / "own/seed-10/policy.safetensors")
    assert "in: controller files" in uav(*words, "--resume", cwd=tmp_path).stderr
