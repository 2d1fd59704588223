"""The `uav` command on the direct engine, as users type it."""

import json
import math
import os
import signal

import pytest
import shapely
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rosbags.highlevel import AnyReader

from support import (
    ROOT,
    UAV,
    box,
    fly,
    outcomes,
    result_of,
    started,
    table_of,
    uav,
    wait_until,
    write_scenario,
)
from uav_core.city.catalogue import load_city
from uav_core.scenario.loading import load_scenario

pytestmark = pytest.mark.slow

DIRECT = ("--engine", "direct")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("default") / "run"
    assert uav("run", *DIRECT, "--out", folder).returncode == 0
    return folder


def test_five_uavs_each_fly_a_kilometre_between_the_buildings(run):
    result, city = result_of(run), load_city("astana")
    assert (result["all_success"], result["shield"], len(result["flights"])) == (True, True, 5)
    assert min(flight["distance_m"] for flight in result["flights"]) > 1000
    assert result["min_separation_m"] >= 8
    rows = table_of(run / "trajectories.csv")
    points = shapely.points([(float(row["lon"]), float(row["lat"])) for row in rows])
    over = shapely.STRtree(city.outlines).query(points, "intersects").T
    assert all(float(rows[row]["z"]) > city.heights_m[building] for row, building in over)


def test_without_avoidance_one_pair_collides_head_on_and_one_crossing(tmp_path):
    done = uav("run", *DIRECT, "--controller", "reference", "--no-shield", "--out", tmp_path)
    assert (done.returncode, result_of(tmp_path)["uav_collisions"]) == (1, 2)
    last = {row["uav"]: row for row in table_of(tmp_path / "trajectories.csv")}
    bearings = [
        math.atan2(float(last[f"uav{n}"]["vy"]), float(last[f"uav{n}"]["vx"])) for n in (1, 2, 3, 4)
    ]
    assert math.cos(bearings[0] - bearings[1]) < -0.9
    assert abs(math.cos(bearings[2] - bearings[3])) < 0.7


def test_the_bag_alone_gives_the_same_folder(run, tmp_path):
    assert uav("report", run / "bag", "--out", tmp_path).returncode == 0
    files = [file.relative_to(run) for file in run.rglob("*") if file.is_file()]
    assert len(files) == 10
    assert all((run / file).read_bytes() == (tmp_path / file).read_bytes() for file in files)


def test_other_readers_decode_every_message_from_the_bags_own_definitions(run):
    with AnyReader([run / "bag"]) as reader:
        by_rosbags = [
            (c.topic, reader.deserialize(data, c.msgtype)) for c, _, data in reader.messages()
        ]
    with (run / "bag/bag.mcap").open("rb") as file:
        by_mcap = list(
            make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages()
        )
    assert len(by_mcap) == len(by_rosbags) > 3000
    assert {"/mission", "/fleet/command", "/conflicts", "/uav3/path"} <= dict(by_rosbags).keys()
    last = [entry.decoded_message for entry in by_mcap if entry.channel.topic == "/fleet/state"][-1]
    assert list(last.position_m) == list(dict(by_rosbags)["/fleet/state"].position_m)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run gone.yaml", "gone.yaml: No such file"),
        ("run broken.yaml", "broken.yaml, line 2: not valid YAML"),
        ("run --controller techer", "Did you mean 'teacher'"),
        ("run --controller no_such:Thing", "cannot be loaded"),
        ("run --rate nan", "--rate"),
        ("run --set hard_m=3", "Did you mean 'separation.hard_m'"),
        ("run --set world.hard_m=3", "Did you mean 'separation.hard_m'"),
        ("evaluate stres", "Did you mean 'stress'"),
        ("evaluate crowd --case ring", "it has ring-16"),
        ("report broken.yaml", "cannot be read as a bag"),
        ("report .", "cannot be read as a bag"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing_behind(tmp_path, arguments, cause):
    (tmp_path / "broken.yaml").write_text("flights:\n  - {id: a]")
    engine = DIRECT if arguments.startswith("run") else ()
    done = uav(*arguments.split(), *engine, "--out", "out", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n"), done.stdout) == (2, 1, "")
    assert cause in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["run", "evaluate stress", "report bag"])
def test_earlier_results_are_never_overwritten(run, command):
    before = {file: file.stat().st_mtime_ns for file in run.rglob("*")}
    done = uav(*command.split(), "--out", run, cwd=run)
    assert (done.returncode, "already holds" in done.stderr) == (2, True)
    assert {file: file.stat().st_mtime_ns for file in run.rglob("*")} == before


def test_plan_answers_with_a_path_or_a_status():
    done = uav("plan", "--city", "astana", "--start", "-740,130,20", "--goal", "0,-850,0", "--json")
    path = json.loads(done.stdout)["path"]
    assert (done.returncode, path[0], path[-1]) == (0, [-740, 130, 20], [0, -850, 0])
    assert uav("plan", "--start", "-740,130,20", "--goal", "9e3,0,20").returncode == 2
    limited = ["--set", "planner.max_expansions=1"]
    assert uav("plan", "--start", "-740,130,20", "--goal", "490,-390,20", *limited).returncode == 1


@pytest.mark.parametrize(
    "goal", ["lat=51.15815,lon=71.42284,alt_m=25", "{lon: 71.42284, lat: 51.15815, alt_m: 25}"]
)
def test_plan_takes_latitude_and_longitude(goal):
    answer = json.loads(uav("plan", "--start", "-740,130,20", "--goal", goal, "--json").stdout)
    assert answer["path_degrees"][-1] == {"lat": 51.15815, "lon": 71.42284, "alt_m": 25}
    assert answer["length_m"] > 400


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ("51.16109,71.42555,100", "Write {lat: 51.16109, lon: 71.42555, alt_m: 100}"),
        ("71.42555,51.16109,100", "Write {lat: 51.16109, lon: 71.42555, alt_m: 100}"),
        ("lat=71.42555,lon=51.16109", "latitude and longitude swapped"),
        ("lat=51.16594,lon=71.43886,alt=1", "the nearest free point is {lat: 51.16"),
        ("lat=51.16109", "'lon' is missing"),
        ("lat=51,16109,lon=71,42555", "should be as in lat="),
    ],
)
def test_plan_refuses_degrees_that_it_could_misread(start, cause):
    done = uav("plan", "--start", start, "--goal", "490,-390,20")
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_the_scenario_and_the_options_are_checked_in_one_round(tmp_path):
    scenario = write_scenario(tmp_path, [([0, 0, 20], "nowhere")])
    asked = ["--controller", "techer", "--set", "wind=3", "--out", tmp_path]
    done = uav("run", scenario, *DIRECT, *asked)
    assert (done.returncode, done.stderr.splitlines()[0]) == (2, "uav: 4 problems:")


def test_city_import_summarises_and_draws_and_keeps_what_exists(run, tmp_path):
    asked = ["city", "import", run / "city.geojson", "--out", tmp_path / "c.geojson"]
    (tmp_path / "c.png").write_text("mine")
    assert "745 buildings and 0 parts" in uav(*asked).stdout
    assert (tmp_path / "c.geojson").read_bytes() == (run / "city.geojson").read_bytes()
    assert (tmp_path / "c_2.png").read_bytes().startswith(b"\x89PNG")
    assert ((tmp_path / "c.png").read_text(), uav(*asked).returncode) == ("mine", 2)


def test_a_timetable_is_answered_in_its_own_terms_and_its_text_stays_text(tmp_path):
    (tmp_path / "t.csv").write_text(
        "id;from;to;depart;arrive_by;max_flight_s;Outcome;=Note\n"
        '007;A;$B_$;23:59:50;0:05;;fine;"=HYPERLINK(""x"")"\n'
        "<script>x</script>;$B_$;A;23:59:50;23:59:55;10;;-5\n"
        "@cmd;A;$B_$;23:59:50;;;;Süd\n",
        encoding="utf-8",
    )
    keys = {
        "vertiports": {"A": [0, 0], "$B_$": [150, 0]},
        "no_fly": [box(60, -9, 70, 9, name="<b>")],
    }
    scenario = write_scenario(tmp_path, [], **keys)
    scenario.write_text(scenario.read_text().replace("flights: []", "flights: t.csv"))
    assert uav("run", scenario, *DIRECT, "--out", tmp_path / "r").returncode == 0
    first, second, third = table_of(tmp_path / "r/flights.csv")
    assert (first["id"], first["departed"], first["ended"][:6]) == ("007", "23:59:50", "00:00:")
    assert [(row["late"], row["overlong"]) for row in (first, second)] == [
        ("False",) * 2,
        ("True",) * 2,
    ]
    assert [row["'=Note"] for row in (first, second, third)] == ['\'=HYPERLINK("x")', "-5", "Süd"]
    assert (first["timetable_Outcome"], third["id"]) == ("fine", "'@cmd")
    assert float(third["delay_planned_s"]) > 0
    assert "'@cmd" in {row["uav"] for row in table_of(tmp_path / "r/trajectories.csv")}
    assert "<script>" not in (tmp_path / "r/report.html").read_text(encoding="utf-8")


def test_the_deliveries_example_lands_every_flight():
    totals = fly(load_scenario(ROOT / "examples/deliveries/deliveries.yaml"))
    assert outcomes(totals) == ["arrived"] * 200
    assert totals.least_separations_m[0] >= 8


def test_an_id_that_the_terminal_cannot_show_is_no_error(tmp_path):
    flights = [([0, 0, 20], [900, 0, 20], {"id": "Süd"})]
    scenario = write_scenario(tmp_path, flights, world={"max_steps": 3})
    done = uav("run", scenario, *DIRECT, "--out", tmp_path / "r", PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stderr, r"'S\xfcd': timed out" in done.stdout) == (1, "", True)


def test_manhattans_canyons_in_degrees(cities, tmp_path):
    ends = [
        {"lat": 40.70705, "lon": -74.01070, "alt_m": 40},
        {"lat": 40.71150, "lon": -74.01330, "alt_m": 40},
    ]
    scenario = write_scenario(
        tmp_path, [ends, ends[::-1]], city=str(cities / "manhattan_lower.osm")
    )
    done = uav("run", scenario, *DIRECT, "--out", tmp_path / "r")
    assert done.returncode == 0, done.stderr


def test_an_interrupted_evaluation_leaves_no_process_and_readable_bags(tmp_path):
    asked = ["crowd", "--case", "canyon", "--episodes", 200, "--record", "--out", tmp_path / "e"]
    command = [*UAV, "evaluate", *asked]
    with started(command, tmp_path / "log") as process:
        wait_until(lambda: any(tmp_path.glob("e/bags/*/bag/*.mcap")))
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert all((bag / "metadata.yaml").exists() for bag in tmp_path.glob("e/bags/*/bag"))
