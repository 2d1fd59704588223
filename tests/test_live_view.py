"""The live view: real runs with `--live`, watched over loopback."""

# ruff: noqa: F811 - the fixtures are imported

import json
import re
import signal
import socket
import tempfile
import threading
from contextlib import closing
from http.client import HTTPConnection

import pytest
from playwright.sync_api import expect

from browsing import browser, needs_chromium, readout_of, rows_of, scrub, visit  # noqa: F401
from support import UAV, mission_of, needs_ros, result_of, started, wait_until, write_scenario
from uav_core.bag.writer import BagWriter
from uav_core.mission.flights import Change, Flight, Place
from uav_core.support.errors import InputError
from uav_sim import api
from uav_sim.cli import build_parser
from uav_sim.commands import run as run_command
from uav_sim.commands.preflight import launch_table
from uav_sim.engine import direct
from uav_sim.live.feed import Feed
from uav_sim.live.following import Follower
from uav_sim.live.hosting import listen
from uav_sim.live.server import LiveServer

HEAD_ON = [([0, 0, 20], [200, 0, 20], {"id": "<b>one"}), ([200, 0, 20], [0, 0, 20])]
CLOSING = [{"at_s": 2, "close": {"name": "<i>fire", "center": [100, 150], "radius_m": 20}}]


def asked(port, path="/", method="GET", **headers):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, path, headers=headers)
        answer = connection.getresponse()
        return answer.status, answer.read()


def port_in(log):
    wait_until(lambda: "Live view" in log.read_text())
    return int(re.search(r"Live view: http://127\.0\.0\.1:(\d+)/", log.read_text())[1])


@pytest.fixture
def feed():
    with tempfile.TemporaryFile() as scratch:
        yield Feed(scratch)


@pytest.fixture
def port(feed):
    with LiveServer(listen(0), feed) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        assert server.socket.getsockname()[0] == "127.0.0.1"
        yield server.socket.getsockname()[1]
        server.shutdown()


def test_only_its_own_page_is_answered_and_nothing_can_be_sent(feed, port):
    parts = f"/parts?run={feed.run}&from=0"
    for own in (f"127.0.0.1:{port}", "localhost:9000"):
        assert asked(port, parts, Host=own, Origin=f"http://{own}")[0] == 200
    for headers in (
        {"Host": f"example.test:{port}"},
        {"Host": "localhost.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert [asked(port, path, **headers)[0] for path in ("/", parts)] == [403, 403]
    assert asked(port, parts, "POST")[0] == 501
    assert {asked(port, path)[0] for path in ("/mission.json", "/parts?run=old&from=0")} == {404}


def test_a_late_viewer_gets_every_part_while_another_reads_nothing(feed, port):
    for number in range(5):
        feed.add(json.dumps([number, "x" * 1_500_000]).encode())
    path, received = f"/parts?run={feed.run}&from=", []
    with socket.create_connection(("127.0.0.1", port)) as stalled:
        stalled.sendall(f"GET {path}0 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        while parts := json.loads(asked(port, f"{path}{len(received)}")[1])["parts"]:
            assert len(parts) <= 2
            received += [number for number, _ in parts]
    assert received == [0, 1, 2, 3, 4]


def test_the_parts_hold_the_whole_flight_and_a_flight_that_is_added(tmp_path, feed, monkeypatch):
    ends = {"start": Place(point_m=(0, 9, 40)), "goal": Place(point_m=(90, 9, 40))}
    added = Change(
        step=30, kind="add", uav=2, flight=Flight(id="late", depart_s=3.2, max_speed_mps=9, **ends)
    )
    mission = mission_of(tmp_path, HEAD_ON, changes=CLOSING)
    (episode,) = mission.spec.episodes
    # As after a call of /add_flight, the bag's mission does not know of it.
    monkeypatch.setattr(direct, "BagWriter", lambda path, _: BagWriter(path, mission))
    grown = mission.but(episodes=(episode.with_changes([*episode.changes, added]),))
    direct.DirectEngine(grown).record(tmp_path / "r/bag")
    ((_, result, samples),) = api.read_bag(tmp_path / "r")
    Follower(tmp_path / "r", feed).run()
    parts = json.loads(feed.parts_from(0))["parts"]

    def joined(name):
        return [own for part in parts for own in part[name] or ()]

    assert [own["id"] for own in joined("flights")] == ["<b>one", "u1", "late"]
    assert {row: time_s for row, time_s, _ in joined("endings")} == {
        row: flight["ended_s"] for row, flight in enumerate(result["flights"])
    }
    for row, track in dict(joined("samples")).items():
        last_m = samples[samples["uav"] == row]["position_m"][-1]
        assert track[-3:] == pytest.approx(last_m, abs=0.006)
    assert joined("zones")[-1]["closed"][0][0] == 2
    assert parts[-1]["is_last"]


@needs_chromium
@pytest.mark.slow
@pytest.mark.parametrize("engine", ["direct", pytest.param("ros", marks=needs_ros)])
def test_a_browser_watches_reloads_and_gets_the_end(visit, tmp_path, engine):
    far = ([0, 400, 20], [9000, 400, 20], {"max_speed_mps": 5})  # it outlasts the test
    scenario, log = write_scenario(tmp_path, [*HEAD_ON, far], changes=CLOSING), tmp_path / "log"
    command = [*UAV, "run", scenario, "--engine", engine, "--rate", 4, "--out", tmp_path / "r"]
    with started([*command, "--live"], log) as run:
        page = visit(f"http://127.0.0.1:{port_in(log)}/")
        first = readout_of(page).text_content()
        expect(page.locator("#readout")).not_to_have_text(first)
        expect(page.locator("#readout")).to_contain_text("1 airborne")
        page.reload()
        expect(readout_of(page)).to_contain_text("1 airborne")
        expect(rows_of(page, "events", "zone closed: <i>fire")).to_have_count(1)
        scrub(page, 1)
        expect(page.locator("#readout")).to_contain_text("3 airborne")
        expect(page.locator("#names span", has_text="<b>one")).to_have_count(1)
        page.click("#live")
        expect(page.locator("#readout")).to_contain_text("1 airborne")
        run.send_signal(signal.SIGINT)
        expect(page.locator("#status")).to_contain_text("The run has ended")
        assert run.wait() == 130
    assert "Traceback" not in log.read_text()
    unwatched = api.fly(scenario, settings={"world.max_steps": 400}).result
    assert result_of(tmp_path / "r")["flights"][:2] == unwatched["flights"][:2]


def test_a_port_that_is_taken_or_wrong_is_refused_before_flying(tmp_path, port):
    for value, cause in ((port, "already in use"), ("a.yaml", "before --live"), (70000, "65,535")):
        words = ["run", "--engine", "direct", "--out", str(tmp_path / "r"), "--live", str(value)]
        with pytest.raises(InputError, match=cause):
            run_command.main(build_parser().parse_args(words))
    assert not (tmp_path / "r").exists()


@needs_ros
def test_a_launch_gets_a_process_for_the_view_only_when_it_asks(
    tmp_path, port, domain, monkeypatch
):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
    given = dict.fromkeys(["controller", "seed", "config", "set", "without", "rate"], "")
    given |= dict.fromkeys(["shield", "paused", "exit_when_done"], "true")
    given["scenario"] = str(write_scenario(tmp_path, HEAD_ON))

    def views(live):
        table = launch_table(given | {"live": live, "out": str(tmp_path / live)})
        return [spec.arguments for spec in table if spec.executable == "live"]

    assert views("false") == []
    for wrong, cause in ((str(port), "already in use"), ("yes", "true, false or a port")):
        with pytest.raises(InputError, match=cause):
            views(wrong)
    (arguments,), log = views("true"), tmp_path / "log"
    command = [
        UAV[0],
        "-m",
        "uav_sim.commands.live",
        *arguments,
        "--ros-args",
        "-r",
        "__node:=live",
    ]
    with started(command, log) as view:
        assert b"Waiting for the flight" in asked(port_in(log))[1]
        view.send_signal(signal.SIGINT)
        assert view.wait() == 0
