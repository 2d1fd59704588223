"""The docs agree with the product."""

import re
import subprocess
import sys

import pytest

from benchmarks import passing, schedule
from benchmarks.measurements import Measurements
from benchmarks.papers import PAGE, TABLES
from support import ROOT, environment, result_of
from uav_sim.commands.settings import reference

pytestmark = pytest.mark.slow


def test_the_settings_page_is_current():
    assert reference() in (ROOT / "docs/settings.md").read_text(encoding="utf-8")


def test_links_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [
        (p, t)
        for p in pages
        for t in re.findall(r"\]\((?!http)([^)#]+)", p.read_text(encoding="utf-8"))
    ]
    assert len(links) > 20
    assert [target for page, target in links if not (page.parent / target).exists()] == []


def test_the_benchmark_measures_one_table_into_a_copy_of_the_results_page(tmp_path):
    asked = ["papers", "--table", "stress", "--episodes", "2", "--out", tmp_path]
    command, variables = (
        [sys.executable, "-m", "benchmarks", *asked],
        environment(UAV_TEST_CITIES=""),
    )
    subprocess.run(command, cwd=ROOT, env=variables, check=True)
    assert result_of(tmp_path)["tables"]["stress"][0]["Separation kept"] == "0.0% (0.0%)"
    old, new = (
        dict(
            re.findall(
                r"<!-- (\S+) -->(.*?)<!-- end -->", page.read_text(encoding="utf-8"), re.DOTALL
            )
        )
        for page in (PAGE, tmp_path / PAGE.name)
    )
    assert old.keys() == TABLES.keys()
    assert [name for name in old if old[name] != new[name]] == ["stress"]


def test_the_caveats_to_the_papers_comparisons_hold_on_a_few_episodes(tmp_path):
    def number(cell):
        return float(cell.strip("%").replace(",", ""))

    measured = Measurements(tmp_path, 8, [TABLES["without-learning"]])
    _, _, close, *_, wide, _, _ = passing.passing_distance(measured)
    assert number(wide["Least separation (m)"]) > 1.5 * number(close["Least separation (m)"])
    assert number(wide["Building collision"]) > number(close["Building collision"])
    default, *tighter = (
        number(r["Of those, at the bound"]) for r in passing.residual_bound(measured)
    )
    assert default == 0 < min(tighter)
    _, unfiltered, rule, _ = schedule.without_learning(measured)
    assert number(unfiltered["UAVs arrive"]) < 95 < number(rule["UAVs arrive"])
