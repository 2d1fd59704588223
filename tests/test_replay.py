"""Real reports in headless Chromium, with the network off."""

import re
import shutil
from itertools import combinations

import pytest
from playwright.sync_api import expect, sync_playwright

from support import DEADLINE_S, box, result_of, uav, write_scenario
from test_terrain import hills, place
from uav_sim import api

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH"),
]
expect.set_options(timeout=DEADLINE_S * 1000)


@pytest.fixture
def page():
    flags = ["--enable-unsafe-swiftshader", "--disable-background-networking", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, faults = browser.new_context(offline=True).new_page(), []
        page.set_default_timeout(DEADLINE_S * 1000)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda asked: asked.url.startswith("http") and faults.append(asked.url))
        yield page
    assert faults == []


def opened(page, path):
    page.goto(path.as_uri())
    expect(page.locator("#readout")).to_contain_text("t = 0.0 s")
    return page.locator("#readout")


def test_the_default_report_plays_scrubs_orbits_and_jumps_to_a_conflict(page, tmp_path):
    least_m = api.fly(out=tmp_path).result["min_separation_m"]
    assert (tmp_path / "report.html").stat().st_size < 5_000_000
    readout, canvas = opened(page, tmp_path / "report.html"), page.locator("canvas")
    expect(page.locator("#stage")).to_contain_text("OpenStreetMap contributors")

    page.click("#play")
    expect(readout).not_to_contain_text("t = 0.0 s")
    page.click("#play")
    page.fill("#time", "60")
    expect(readout).to_contain_text("t = 60.0 s · 5 airborne")
    plots, cursor = (page.locator(name).bounding_box() for name in ("#plots", "#cursor"))
    page.fill("#time", "10")
    page.click("#plots", position={"x": cursor["x"] - plots["x"], "y": 50})
    expect(readout).to_contain_text(re.compile(r"t = (59\.[7-9]|60\.[0-3]) s"))

    facing = page.locator("#scale").text_content()
    canvas.drag_to(canvas, source_position={"x": 300, "y": 99}, target_position={"x": 400, "y": 99})
    expect(page.locator("#scale")).not_to_have_text(facing)

    page.locator("#events tr", has_text=f"{least_m:.2f}").locator("button").first.click()
    expect(readout).to_contain_text(f"least separation {least_m:.2f} m · inside the soft")
    followed = page.locator("#follow option:checked").text_content()
    style = page.locator("#names span", has_text=followed).get_attribute("style")
    assert [round(float(share)) for share in re.findall(r"([\d.]+)%", style)] == [50, 50]
    boxes = [label.bounding_box() for label in page.locator("#names span").all()]
    for a, b in combinations(boxes, 2):
        assert any(
            a[axis] + a[size] < b[axis] + 1 or b[axis] + b[size] < a[axis] + 1
            for axis, size in (("x", "width"), ("y", "height"))
        )
    assert len(canvas.screenshot()) > 15_000  # an empty stage packs into a third of that


def test_users_text_stays_text_and_flights_that_never_flew_break_nothing(page, tmp_path):
    attack = "</script><script>document.title='taken'</script>"
    flights = [
        ([0, 0, 20], [200, 0, 20], {"id": attack}),
        ([200, 0, 20], [0, 0, 20], {"id": "<script>"}),
        ([0, 50, 20], [-99, 0, 20], {"id": "{{ walled }}"}),
        ([0, 0, 20], [90, 0, 20], {"depart_s": 90_000}),
    ]
    scenario = write_scenario(tmp_path, flights, no_fly=[box(-60, -999, -50, 999)])
    api.fly(scenario, "reference", out=tmp_path / "r")
    readout = opened(page, tmp_path / "r/report.html")
    assert page.locator("#names span").all_text_contents() == [
        f"{attack}, 20 m above ground",
        "<script>, 20 m above ground",
    ]
    page.locator("#events tr", has_text="shield: kept the separation").locator(
        "button"
    ).first.click()
    expect(readout).to_contain_text("shield: kept the separation")
    page.select_option("#follow", "2")
    page.select_option("#speed", "64")
    page.click("#play")
    expect(readout).to_contain_text("t = 900")  # it skips the empty day
    assert page.title() == "scenario"


def test_over_terrain_heights_say_what_they_are_above(page, tmp_path):
    (tmp_path / "hills.geojson").write_bytes(hills().geojson)
    start = place(205, 60, alt_m=40)  # in a valley, far below the origin
    scenario = write_scenario(tmp_path, [(start, place(300, 90, alt_m=40))], city="hills.geojson")
    api.fly(scenario, out=tmp_path / "r")
    readout = opened(page, tmp_path / "r/report.html")
    page.select_option("#follow", "0")
    expect(page.locator("#names span")).to_have_text("u0, 40 m above ground")
    amsl_m = hills().origin_amsl_m + hills().ground_z_m([205, 60])[0] + 40
    expect(readout).to_contain_text(f"{amsl_m:.0f} m above sea level")


def test_an_evaluations_rows_lead_to_their_worst_episodes(page, tmp_path):
    asked = ["stress", "--case", "head-on", "--controller", "reference", "--episodes", 3]
    assert uav("evaluate", *asked, "--no-shield", "--out", tmp_path).returncode == 0
    assert result_of(tmp_path)["rows"][0]["uav_collision"] > 0
    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_role("link", name="replay").first.click()
    expect(page.locator("#readout")).to_contain_text("t = 0.0 s")
    page.locator("#events tr", has_text="collision").locator("button").first.click()
    expect(page.locator("#readout")).to_contain_text("collision")
