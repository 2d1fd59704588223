"""Real reports in headless Chromium, with the network off."""

# ruff: noqa: F811 - the fixtures are imported

import io
import re
import shlex
from itertools import combinations

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from browsing import (  # noqa: F401
    PHONE,
    browser,
    column_of,
    needs_chromium,
    readout_of,
    rows_of,
    scrub,
    show_event,
    visit,
)
from support import ROOT, box, result_of, table_of, uav, write_scenario
from test_terrain import hills, place
from uav_core.scenario.clock import clock_text
from uav_sim import api
from uav_sim.report.wording import duration_words, hold_words

pytestmark = [pytest.mark.slow, needs_chromium]

HEAD_ON = [([0, 0, 20], [200, 0, 20]), ([200, 0, 20], [0, 0, 20])]


def flown(folder, scenario, *controller, **options):
    return folder / "r/report.html", api.fly(scenario, *controller, out=folder / "r", **options)


def place_of(label):
    return [round(float(n)) for n in re.findall(r"([\d.]+)%", label.get_attribute("style"))]


def pixels_of(page, is_wanted):
    """Count the pixels of the 3D view, without its labels, whose red, green and blue pass."""
    shot = page.locator("#view").screenshot(style="#names, .note { visibility: hidden }")
    return int(is_wanted(*np.array(Image.open(io.BytesIO(shot)).convert("RGB"), int).T).sum())


def is_red(red, green, blue):
    return (red > green + 10) & (np.abs(green - blue) < 8)


def test_the_default_report_plays_orbits_and_tells_why(visit, tmp_path):
    least_m = api.fly(out=tmp_path).result["min_separation_m"]
    assert (tmp_path / "report.html").stat().st_size < 5_000_000
    page = visit(tmp_path / "report.html")
    readout, canvas = readout_of(page), page.locator("#view")
    expect(page.locator("#stage")).to_contain_text("OpenStreetMap contributors")
    expect(page.locator(".verdict")).to_have_class("verdict")

    page.click("#play")
    expect(readout).not_to_contain_text("t = 0.0 s")
    page.click("#play")
    scrub(page, 30)
    plot, cursor = page.locator("#separation .u-over"), page.locator("#separation .now")
    across = cursor.bounding_box()["x"] - plot.bounding_box()["x"]
    scrub(page, 10)
    plot.click(position={"x": across, "y": 30})
    expect(readout).to_contain_text(re.compile(r"t = (29\.[5-9]|30\.[0-5]) s · 5 airborne"))

    facing = page.locator("#scale").text_content()
    canvas.drag_to(canvas, source_position={"x": 300, "y": 99}, target_position={"x": 400, "y": 99})
    expect(page.locator("#scale")).not_to_have_text(facing)

    distances = [float(own) for own in column_of(page, "events", "distance") if own != "–"]
    assert min(distances) == pytest.approx(least_m, abs=0.006)  # and so no forecast
    rows_of(page, "events", f"{min(distances):.2f}").locator("button").first.click()
    expect(readout).to_contain_text(f"least separation {min(distances):.2f} m · inside the soft")
    followed = page.locator("#follow option:checked").text_content()
    assert place_of(page.locator("#names span", has_text=followed)) == [50, 50]
    for a, b in combinations([own.bounding_box() for own in page.locator("#names span").all()], 2):
        assert any(
            a[axis] + a[size] < b[axis] + 1 or b[axis] + b[size] < a[axis] + 1
            for axis, size in (("x", "width"), ("y", "height"))
        )
    expect(page.locator("#witness option")).to_have_count(2)
    neighbour = page.locator("#perceived tr").nth(1).locator("td").all_text_contents()
    assert neighbour[0] == page.locator("#witness option").last.text_content()
    # UAVs perceive each other's plans, which are up to three steps further on, at 40 m/s.
    assert least_m - 0.3 < float(neighbour[1]) < (least_m**2 + 12**2) ** 0.5


def test_the_rush_hour_shows_its_zone_its_rerouting_and_its_intruder(visit, tmp_path):
    path, (_, result, samples) = flown(tmp_path, ROOT / "examples/rush_hour.yaml")
    page = visit(path)
    readout, zone = readout_of(page), page.locator("#names .zone")
    scrub(page, 24)
    expect(zone).to_have_count(0)
    red = pixels_of(page, is_red)
    scrub(page, 25)
    expect(zone).to_have_text("fire, at all heights, from 25 s")
    assert pixels_of(page, is_red) > 2 * red + 1000
    page.select_option("#follow", "2")  # far from the zone
    show_event(page, "zone closed: fire")
    assert all(25 < share < 75 for share in place_of(zone))

    show_event(page, "rerouted round the zone fire")
    expect(page.locator("#follow option:checked")).to_have_text("east")

    show_event(page, "inside the soft separation")
    expect(page.locator("#what")).to_contain_text("east and helicopter (intruder)")
    expect(readout).to_contain_text(re.compile(r"intruder (\d+\.\d+) m"))
    shown_m = re.search(r"nearest intruder ([\d.]+)", readout.text_content())[1]
    assert float(shown_m) == pytest.approx(result["min_intruder_m"], abs=0.006)
    expect(page.locator("#separation .u-series", has_text="intruder")).to_contain_text(shown_m)
    time_s = float(page.input_value("#time"))
    expect(readout).to_contain_text(f"{np.isclose(samples['time_s'], time_s).sum()} airborne")

    show_event(page, "shield: dodged an intruder")
    expect(page.locator("#reason")).to_contain_text("dodged an intruder, because of helicopter")
    expect(page.locator("#perceived tr", has_text="helicopter")).to_contain_text("0.3")  # its age
    is_then = np.isclose(samples["time_s"], float(page.input_value("#time")))
    (own,) = samples[is_then & (samples["uav"] == 0)]
    for axis, name in enumerate(("east", "north", "up")):
        shown = page.locator(f"#action-{name} .u-value").all_text_contents()[1:]
        actions = [own[f"{kind}_action"][axis] for kind in ("reference", "wanted", "executed")]
        assert (shown[0], [*map(float, shown[1:])]) == ("yes", pytest.approx(actions, abs=0.006))


def test_a_replaced_route_is_grey_and_only_from_then_on(visit, tmp_path):
    changes = [{"at_s": 2, "flight": "u0", "goal": [0, 150, 20]}]
    page = visit(flown(tmp_path, write_scenario(tmp_path, HEAD_ON[:1], changes=changes))[0])
    readout_of(page)

    def is_grey(red, green, blue):
        return (red < 150) & (np.abs(red - blue) < 8)

    before = pixels_of(page, is_grey)
    scrub(page, 5)
    assert pixels_of(page, is_grey) > before + 100


def test_a_collision_has_its_moment_its_place_and_a_mark_that_stays(visit, tmp_path):
    scenario = write_scenario(tmp_path, [*HEAD_ON, ([0, 90, 20], [400, 90, 20])])
    path, (_, result, samples) = flown(tmp_path, scenario, "reference", shield=False)
    ended_s, page = result["flights"][0]["ended_s"], visit(path)
    expect(readout_of(page)).to_contain_text(f"t = {ended_s - 3:.1f} s")
    expect(page.locator("#readout")).to_contain_text("collision in 3.0 s")
    expect(page.locator("#names .failure")).to_have_count(0)
    east_m = samples[samples["uav"] == 0]["position_m"][-1, 0]
    cells = rows_of(page, "events", "collision").locator(".tabulator-cell").all_text_contents()
    assert (cells[1], cells[-1]) == (f"{ended_s:.1f} s", f"{east_m:.0f}, 0, 20")
    scrub(page, ended_s + 10)
    expect(page.locator("#names .failure")).to_have_text("collision: u0, u1")


def test_a_lost_separation_is_a_warning_though_all_arrive(visit, tmp_path):
    scenario = write_scenario(tmp_path, [HEAD_ON[0], ([200, 0, 26], [0, 0, 26])])
    path, (_, result, _) = flown(tmp_path, scenario, "reference", shield=False)
    assert result["all_success"]
    expect(visit(path).locator(".verdict.warning")).to_contain_text("separation was lost once")


@pytest.fixture(scope="module")
def deliveries(tmp_path_factory):
    """The example's first flights."""
    folder, source = tmp_path_factory.mktemp("deliveries"), ROOT / "examples/deliveries"
    for file in source.iterdir():
        lines = file.read_text(encoding="utf-8").splitlines(keepends=True)
        (folder / file.name).write_text("".join(lines[:21] if file.suffix == ".csv" else lines))
    return flown(folder, folder / "deliveries.yaml")


def test_an_operator_reads_the_delays_and_finds_each_flight(visit, deliveries):
    path, (mission, result, _) = deliveries
    page, flights = visit(path), result["flights"]
    waits_s = [sum(v for k, v in f.items() if re.fullmatch("delay_.+_s", k)) for f in flights]
    worst, readout = flights[np.argmax(waits_s)], readout_of(page)
    for card in ("#worst-delay", "#busiest"):
        expect(page.locator(card)).to_be_in_viewport(ratio=1)
    longest = max((key for key in worst if re.fullmatch("delay_.+_s", key)), key=worst.get)
    cause = hold_words(longest.removeprefix("delay_").removesuffix("_s"))
    expect(page.locator("#causes")).to_contain_text(cause)
    words = f"{duration_words(max(waits_s))} Flight {worst['id']} waited, mostly for {cause}"
    expect(page.locator("#worst-delay")).to_contain_text(words)
    name, *counts = page.locator("#pads tr").nth(1).locator("td").all_text_contents()[:3]
    assert [*map(int, counts)] == [sum(f[end] == name for f in flights) for end in ("from", "to")]
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 1
    expect(page.locator("#names .zone", has_text="Cranes")).to_have_text("Cranes, up to 80 m")

    page.select_option("#follow", label=worst["id"])
    leaves, due = (
        clock_text(mission.spec.clock_start, worst[f"{n}_s"]) for n in ("departed", "scheduled")
    )
    expect(readout).to_contain_text(re.compile(f"^08:30:00 .* leaves at {leaves}, due at {due}"))

    page.locator("#flights [tabulator-field=waited_s] .tabulator-col-title").click()
    expect(rows_of(page, "flights").first).to_contain_text(f"{worst['id']}{worst['from']}")
    expect(rows_of(page, "flights").first).to_contain_text(cause)
    page.locator("#flights [tabulator-field=from] input").press_sequentially("Depot")
    from_depot = [flight for flight in flights if flight["from"] == "Depot"]
    expect(rows_of(page, "flights")).to_have_count(len(from_depot))
    rows_of(page, "flights", from_depot[-1]["id"]).locator("button").click()
    expect(readout).to_contain_text(f"t = {from_depot[-1]['departed_s']:.1f} s")
    expect(page.locator("#profiled")).to_have_text(from_depot[-1]["id"])


def test_a_phone_reads_and_scrolls_the_page(visit, deliveries):
    page = visit(deliveries[0], **PHONE)
    readout_of(page)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    sizes = "all => all.map((own) => parseFloat(getComputedStyle(own).fontSize))"
    assert min(page.locator("td, th, span, p, figcaption").evaluate_all(sizes)) >= 11
    shrinkage = "all => all.map((own) => own.clientWidth / own.naturalWidth)"
    assert min(page.locator("img").evaluate_all(shrinkage)) > 0.85

    page.evaluate("document.getElementById('stage').scrollIntoView()")
    top, scale = page.evaluate("scrollY"), page.text_content("#scale")
    touch = page.context.new_cdp_session(page).send
    for kind, y in (("touchStart", 300), *(("touchMove", y) for y in (260, 200, 140))):
        touch(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": y, "y": 2 * y - 200}]}
        )
    touch("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function(f"scrollY > {top} + 50")
    assert page.text_content("#scale") == scale


def test_users_text_stays_text_and_a_long_wait_is_a_warning(visit, tmp_path):
    attack = "</script><img src=x onerror=\"document.title='taken'\">"
    flights = [
        (*HEAD_ON[0], {"id": attack}),
        (*HEAD_ON[1], {"id": "<script>"}),
        ("<b>pad", [0, 150, 20], {"id": "{{ held }}"}),
        ([0, 0, 20], [90, 0, 20], {"depart_s": 90_000}),
    ]
    keys = {
        "vertiports": {"<b>pad": [0, 90]},
        "no_fly": [box(-20, 70, 20, 110, name="<i>zone", until=1020)],
    }
    page = visit(flown(tmp_path, write_scenario(tmp_path, flights, **keys), "reference")[0])
    readout = readout_of(page)
    expect(page.locator(".verdict.warning")).to_contain_text("and the longest for 17 min")
    assert set(page.locator("#names span").all_text_contents()) >= {
        f"{attack}, 20 m above ground",
        "<script>, 20 m above ground",
        "<i>zone, at all heights, until 1020 s",
    }
    assert column_of(page, "flights", "id")[:3] == [attack, "<script>", "{{ held }}"]
    show_event(page, "shield: kept the separation")
    expect(page.locator("#perceived")).to_contain_text(attack)
    page.select_option("#speed", "64")
    page.click("#play")
    expect(readout).to_contain_text("t = 900")  # it skips the empty day
    assert page.title() == "scenario"
    assert page.locator("img[src=x], #summary b b, td b, span b, td i:not([style])").count() == 0


def test_over_terrain_heights_say_what_they_are_above_and_keys_move_the_view(visit, tmp_path):
    (tmp_path / "hills.geojson").write_bytes(hills().geojson)
    start = place(205, 60, alt_m=40)  # in a valley, far below the origin
    scenario = write_scenario(tmp_path, [(start, place(300, 90, alt_m=40))], city="hills.geojson")
    page = visit(flown(tmp_path, scenario)[0])
    readout, label = readout_of(page), page.locator("#names .aircraft")
    page.keyboard.press("Tab")
    expect(page.locator("#view")).to_be_focused()
    for key, changed in (("ArrowLeft", "facing"), ("+", "About")):
        (before,) = re.findall(rf"{changed} \d+\D", page.text_content("#scale"))
        page.keyboard.press(key)
        expect(page.locator("#scale")).not_to_contain_text(before)
    style, scale = label.get_attribute("style"), page.text_content("#scale")
    page.keyboard.press("Shift+ArrowLeft")
    expect(label).not_to_have_attribute("style", style)
    assert page.text_content("#scale") == scale

    page.select_option("#follow", "0")
    expect(label).to_have_text("u0, 40 m above ground")
    amsl_m = hills().origin_amsl_m + hills().ground_z_m([205, 60])[0] + 40
    expect(readout).to_contain_text(f"{amsl_m:.0f} m above sea level")
    shown_m = [*map(float, page.locator("#profile .u-value").all_text_contents()[1:])]
    assert shown_m == pytest.approx([40, amsl_m, amsl_m - 40], abs=0.1)


def test_an_evaluation_ranks_its_variants_and_leads_to_each_failure(visit, tmp_path):
    asked = ["stress", "--case", "head-on", "--controller", "reference", "--episodes", 3]
    assert uav("evaluate", *asked, "--out", tmp_path / "e").returncode == 0
    page, bare = visit(tmp_path / "e/report.html"), table_of(tmp_path / "e/episodes.csv")[:3]
    assert page.locator("#ranking td.text").all_text_contents() == [
        "reference + shield",
        "reference",
    ]
    expect(page.locator("#ranking .failing")).to_contain_text("3of 3")
    least_m = min(float(row["min_separation_m"]) for row in bare)
    expect(page.locator(".failing .least")).to_have_text(f"{least_m:.2f}")
    expect(page.locator("th", has_text="Mean least separation")).to_have_count(1)
    lows = [
        row[name] for row in result_of(tmp_path / "e")["rows"] for name in row if "_m_low" in name
    ]
    assert min(low for low in lows if low is not None) == 0

    assert column_of(page, "failures", "episode") == ["0", "1", "2"]
    rows_of(page, "failures").last.locator("button").click()
    words = shlex.split(page.text_content("#command"))
    assert words[:5] == ["uav", "episode", "stress", "head-on", "2"]
    uav(*words[1:], "--out", tmp_path / "one")
    rows_of(page, "failures").get_by_role("link").click()
    expect(page.locator("#readout")).to_contain_text("collision in 3.0 s")
    page.goto((tmp_path / "one/report.html").as_uri())
    expect(page.locator("#readout")).to_contain_text(re.compile("(collision|lost) in 3.0 s"))
