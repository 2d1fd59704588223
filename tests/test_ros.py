"""Real nodes over real DDS: in one process, in separate ones, and through the launch files."""

import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name

import pytest

from ros_support import Processes, client, executable
from support import (
    DEADLINE_S,
    DISTURBANCE,
    ROOT,
    UAV,
    box,
    environment,
    needs_ros,
    result_of,
    started,
    uav,
    wait_until,
    write_scenario,
)
from uav_core.bag.reader import Bag
from uav_core.messages import cdr
from uav_core.mission.routes import Code
from uav_sim import DEFAULT_SCENARIO
from uav_sim.ros.node_table import node_table

pytestmark = [pytest.mark.slow, needs_ros]


def plan(user, goal):
    from geometry_msgs.msg import Point
    from uav_msgs.srv import Plan

    x, y, z = map(float, goal)
    return user.call(Plan, "/plan", start=Point(x=0.0, y=0.0, z=110.0), goal=Point(x=x, y=y, z=z))


def test_bags_name_the_type_hashes_that_ros_itself_would_record():
    from ament_index_python.packages import get_package_share_path

    files = list(get_package_share_path("uav_msgs").glob("msg/*.json"))
    assert len(files) == 11
    for file in files:
        own = json.loads(file.read_bytes())["type_hashes"][0]
        assert cdr.typestore().hash_rihs01(own["type_name"]) == own["hash_string"]


def trajectories(folder):
    return (folder / "trajectories.csv").read_bytes()


@pytest.fixture(scope="module")
def direct(tmp_path_factory):
    folder = tmp_path_factory.mktemp("direct")
    assert uav("run", "--engine", "direct", "--out", folder).returncode == 0
    return trajectories(folder)


def test_two_runs_at_once_and_at_different_rates_both_match_the_direct_engine(tmp_path, direct):
    with ExitStack() as stack:
        runs = [
            stack.enter_context(
                started([*UAV, "run", "--rate", r, "--out", tmp_path / r], tmp_path / f"{r}.log")
            )
            for r in ("0", "40")
        ]
        assert [run.wait(DEADLINE_S) for run in runs] == [0, 0]
    for rate in ("0", "40"):
        assert (result_of(tmp_path / rate)["engine"], trajectories(tmp_path / rate)) == (
            "ros",
            direct,
        )


def test_engines_agree_through_disturbance_columns_escapes_changes_and_idle_time(tmp_path):
    flights = [
        ("pad", [150, 0, 30], {"id": "Süd 2"}),
        ("pad", [150, 0, 30], {"id": "007"}),
        ([150, 0, 30], "pad", {"id": "fleet"}),
        ([150, 40, 30], [-99, 0, 30], {"depart_s": 5000}),
    ]
    keys = {"vertiports": {"pad": [0, 0]}, "no_fly": [box(-60, -999, -50, 999)]}
    flights.append(([150, 0, 30], "pad", {"depart_s": 4000}))
    keys["disturbance"] = DISTURBANCE
    keys["intruders"] = [{"id": "bird", "waypoints": [[90, 80, 30], [90, -80, 30]], "speed_mps": 8}]
    keys["changes"] = [{"at_s": 4003, "close": box(60, -20, 100, 20, name="fire")}]
    scenario = write_scenario(tmp_path, flights, tracker={"replan_m": 2, "stall_s": 0.5}, **keys)
    for engine in ("ros", "direct"):
        done = uav("run", scenario, "--engine", engine, "--out", tmp_path / engine)
        assert done.returncode == 1, done.stderr
    assert trajectories(tmp_path / "ros") == trajectories(tmp_path / "direct")
    flown = result_of(tmp_path / "ros")["flights"]
    assert flown == result_of(tmp_path / "direct")["flights"]
    assert [flight["outcome"] for flight in flown] == ["arrived"] * 3 + ["no_path", "arrived"]
    assert sum(flight["new_routes"] for flight in flown) > 0


@pytest.mark.parametrize("engine", ["ros", "direct"])
def test_ctrl_c_leaves_no_traceback_no_process_and_a_readable_bag(tmp_path, engine):
    command = [*UAV, "run", "--engine", engine, "--rate", 1, "--out", tmp_path / "r"]
    with started(command, tmp_path / "log") as process:
        wait_until((tmp_path / "r/bag").exists)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(DEADLINE_S) == 130
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert len(Bag(tmp_path / "r").mission.city) == 745
    assert result_of(tmp_path / "r")["cut_short"]


def test_a_controllers_mistake_ends_the_run_with_its_message(tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Flat:\n    def act(self, batch):\n        return [0, 0]"
    )
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    done = uav("run", "--controller", "mine:Flat", "--out", tmp_path / "r", PYTHONPATH=path)
    assert (done.returncode, done.stderr) == (
        2,
        "uav: controller 'mine:Flat' returned (2,), not (3, 3)\n",
    )


DEAF_ONCE = """
from uav_residual_policy.node import PolicyNode
from uav_residual_policy.baselines.reference import Reference

listen, deaf = PolicyNode.listen, ["/u0/reference"]


def unlucky(node, topic, callback):
    if topic.name in deaf:
        deaf.clear()
        return listen(node, topic, lambda data: None)
    return listen(node, topic, callback)


PolicyNode.listen = unlucky
"""


def test_a_subscription_that_delivers_nothing_does_not_stop_the_flight(tmp_path):
    (tmp_path / "deaf.py").write_text(DEAF_ONCE)
    scenario = write_scenario(tmp_path, [([0, 0, 20], [30, 0, 20])])
    controller = f"--controller={tmp_path}/deaf.py:Reference"
    assert uav("run", scenario, "--engine=ros", controller, "--out", tmp_path / "r").returncode == 0


def test_the_node_table_as_separate_processes(tmp_path, domain, direct):
    from nav_msgs.msg import Odometry
    from nav_msgs.msg import Path as PathMessage
    from rcl_interfaces.srv import GetParameters
    from sensor_msgs.msg import NavSatFix
    from std_srvs.srv import SetBool
    from uav_msgs.msg import FleetState, Reference
    from uav_msgs.srv import Plan
    from visualization_msgs.msg import MarkerArray

    with ExitStack() as stack, client(domain) as user:
        nodes = Processes(stack, tmp_path, domain, DEFAULT_SCENARIO)
        assert sum(spec.package == "uav_tracker" for spec in nodes.table.values()) == 5
        late = ["recorder", "monitor", "policy", "trackers_2"]
        nodes.start(*(name for name in nodes.table if name not in late))
        states = user.collect(FleetState, "/fleet/state")
        assert len(plan(user, (500, 300, 110)).path.poses) == 2
        user.until(lambda: states)
        assert states[-1].step == -1  # nothing flies until the recorder is there
        nodes.start(*late)
        processes = nodes.running.values()

        second = subprocess.run(
            nodes.preflight, env=environment(**nodes.variables), capture_output=True, check=False
        )
        assert (second.returncode, b"already running" in second.stderr) == (2, True)
        paths, references = (
            user.collect(PathMessage, "/uav3/path"),
            user.collect(Reference, "/uav3/reference"),
        )
        odometry = user.collect(Odometry, "/uav4/odom", is_latched=False)
        user.until(lambda: paths and references)
        assert (paths[0].poses[0].pose.position.x, references[0].step, states[-1].step) == (
            -740,
            0,
            0,
        )
        city = user.collect(MarkerArray, "/markers/city")
        fleet = user.collect(MarkerArray, "/markers/fleet", is_latched=False)
        origins = user.collect(NavSatFix, "/origin")
        user.until(lambda: city and fleet and origins)
        assert (origins[0].latitude, origins[0].longitude) == pytest.approx(
            (51.16, 71.43), abs=0.02
        )
        assert sum(len(marker.points) for marker in city[0].markers) > 745 * 30
        assert "uav3" in {marker.text for marker in fleet[0].markers}
        assert ("tracker", "/uav3") in user.node.get_node_names_and_namespaces()
        # rclpy would leak it with each flight's node.
        assert not user.node.get_service_names_and_types_by_node("tracker", "/uav3")
        cell = user.call(GetParameters, "/planner/get_parameters", names=["planner.cell_m"])
        assert cell.values[0].double_value == 5

        assert user.call(SetBool, "/pause", data=False).success
        assert plan(user, (500, 300, 999)).code == Plan.Response.CODE_OUTSIDE_AIRSPACE
        user.until((tmp_path / "r/result.json").exists)
        assert plan(user, (-500, 300, 20)).code == Code.OK
        assert {code.name: getattr(Plan.Response, f"CODE_{code.name}") for code in Code} == {
            code.name: code.value for code in Code
        }
        assert odometry[-1].child_frame_id == "uav4/base_link"

        def press_ctrl_c():
            for process in processes:
                process.send_signal(signal.SIGINT)
            time.sleep(0.05)

        wait_until(lambda: all(p.poll() is not None for p in processes), press_ctrl_c)
        assert [process.wait(DEADLINE_S) for process in processes] == [0] * 10
    assert trajectories(tmp_path / "r") == direct
    assert not any("Traceback" in log.read_text() for log in tmp_path.glob("*.log"))


@pytest.mark.parametrize("spec", node_table(Path(), 1, has_bridge=True), ids=lambda spec: spec.name)
def test_each_node_explains_itself_and_its_parameters(spec):
    text = subprocess.check_output([executable(spec.package, spec.executable), "--help"], text=True)
    assert resolve_name(spec.node_class).__doc__.splitlines()[0] in text
    assert all(f"  {name}:=" in text for name in spec.parameters)


def test_a_users_own_node_can_take_the_place_of_one_of_ours(tmp_path, domain):
    scenario = write_scenario(tmp_path, [([0, 0, 20], [60, 0, 20])])
    given = {"without": "planner", "paused": "false", "exit_when_done": "true"}
    with ExitStack() as stack:
        nodes = Processes(stack, tmp_path, domain, scenario, **given)
        assert "planner" not in nodes.table
        own = [sys.executable, ROOT / "examples/straight_planner.py"]
        stack.enter_context(started(own, tmp_path / "own.log", **nodes.variables))
        nodes.start(*nodes.table)
        assert nodes.running["world"].wait(DEADLINE_S) == 0
    assert result_of(tmp_path / "r")["all_success"]
    assert [route.message for route in Bag(tmp_path / "r").routes.values()] == ["Straight on."]


needs_launch = pytest.mark.skipif(
    not (importlib.util.find_spec("launch_ros") and shutil.which("ros2")),
    reason="launch_ros and the ros2 command are not installed",
)


def launch(tmp_path, domain, name, *arguments):
    command = [
        "ros2",
        "launch",
        "uav_sim",
        f"{name}.launch.py",
        f"out:={tmp_path / 'r'}",
        *arguments,
    ]
    return started(command, tmp_path / "log", ROS_DOMAIN_ID=str(domain))


@needs_launch
def test_the_five_uav_launch_file(tmp_path, domain, direct):
    with launch(tmp_path, domain, "five_uav", "rate:=0", "exit_when_done:=true") as process:
        assert process.wait(DEADLINE_S) == 0
    assert trajectories(tmp_path / "r") == direct


@needs_launch
def test_the_fleet_launch_file_passes_its_arguments_on_and_fails_on_bad_ones(tmp_path, domain):
    scenario = f"scenario:={write_scenario(tmp_path, [([0, 0, 20], [99, 0, 20])])}"
    with launch(tmp_path, domain, "fleet", scenario, "controller:=orka") as process:
        assert process.wait(DEADLINE_S) == 1
    assert "Did you mean 'orca'" in (tmp_path / "log").read_text()
    given = ["controller:=orca", "shield:=false", "seed:=7", "rate:=10", "exit_when_done:=true"]
    with launch(tmp_path, domain, "fleet", scenario, *given) as process:
        assert process.wait(DEADLINE_S) == 0
    result = result_of(tmp_path / "r")
    assert (result["controller"], result["shield"], result["seed"]) == ("orca", False, 7)


@needs_launch
def test_a_controllers_exception_ends_the_launch_rather_than_respawning(tmp_path, domain):
    (tmp_path / "mine.py").write_text("class Mine:\n    def act(self, batch):\n        1 / 0")
    scenario = f"scenario:={write_scenario(tmp_path, [([0, 0, 20], [99, 0, 20])])}"
    with launch(tmp_path, domain, "fleet", scenario, f"controller:={tmp_path}/mine.py") as process:
        assert process.wait(DEADLINE_S) == 1
    assert (tmp_path / "log").read_text().count("mine.py, line 3, in act: ZeroDivisionError") == 1
