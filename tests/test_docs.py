"""The docs agree with the product."""

import re
import subprocess
import sys

import pytest

from benchmarks import passing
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


def test_the_caveats_to_the_papers_comparisons_hold_on_a_few_episodes(tmp_path, monkeypatch):
    def number(cell):
        return float(cell.strip("%").replace(",", ""))

    monkeypatch.delenv("UAV_TEST_CITIES", raising=False)
    rows = passing.passing_distance(Measurements(tmp_path, 4, []))
    head_on = {row["Controller"]: row for row in rows if row["Case"] == "head-on"}
    close, blind = head_on["teacher"], head_on["teacher, aiming at 25 m, sidestep 8 m/s"]
    assert number(blind["Least separation (m)"]) > 1.5 * number(close["Least separation (m)"])
    assert number(blind["Building collision"]) > number(close["Building collision"])
    assert number(head_on["ddpg-wide, bound 1.5"]["Corrections at the bound"]) > 10
    assert (tmp_path / passing.CURVE_FILE).exists()
