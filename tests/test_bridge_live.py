"""Outside vehicles over DDS. The limits are wide, so that a busy machine fails no flight."""

import signal
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

from mock_vehicles import Autopilot
from ros_support import client
from support import DEADLINE_S, ROOT, UAV, needs_ros, result_of, started, write_scenario
from uav_core.bag.reader import Bag
from uav_sim.ros.node_table import discovery_environment

pytestmark = [pytest.mark.slow, needs_ros]

ORIGIN_M = [500, 200, 0]
LONG = ([500, 200, 0], [500, 400, 0], {"max_speed_mps": 3})


@contextmanager
def flying(folder, domain, flight, *options, **bridge):
    """Run a flight against a mock of MAVROS, whose odometry stops once `is_silent` is set."""
    from geometry_msgs.msg import TwistStamped
    from nav_msgs.msg import Odometry
    from rclpy.qos import qos_profile_sensor_data as best_effort

    wide = {"enabled": 1, "local_origin": 1, "tracking_error_m": 3, "stale_s": 4}
    scenario = write_scenario(folder, [flight], bridge=wide | bridge, airspace={"floor_m": 2})
    command = [*UAV, "run", scenario, "--out", folder / "r", *options]
    with started(command, folder / "log", ROS_DOMAIN_ID=str(domain)) as run, client(domain) as user:
        user.run, user.is_silent = run, False
        user.vehicle = vehicle = Autopilot(ORIGIN_M, ORIGIN_M, gap_s=3)
        topic, moved_s = "/u0/mavros/local_position/odom", time.monotonic()
        odometry = user.node.create_publisher(Odometry, topic, best_effort)

        def follow(setpoint):
            linear = setpoint.twist.linear
            vehicle.command([linear.x, linear.y, linear.z], time.monotonic())

        def move():
            nonlocal moved_s
            before_s, moved_s = moved_s, time.monotonic()
            vehicle.fly(moved_s - before_s, moved_s)
            if not user.is_silent:
                odometry.publish(vehicle.fill(Odometry(), time.time()))

        topic = "/u0/mavros/setpoint_velocity/cmd_vel"
        user.node.create_subscription(TwistStamped, topic, follow, best_effort)
        user.node.create_timer(1 / 30, move)
        yield user


def status_of(user):
    user.until(lambda: user.run.poll() is not None)
    return user.run.returncode


def is_told_to_stay(vehicle):
    return not vehicle.setpoints[-1][1].any()


def test_a_vehicle_climbs_from_its_own_origin_to_its_start_and_arrives(tmp_path, domain):
    from std_srvs.srv import SetBool

    flight = ([500, 200, 14], [512, 200, 14], {"max_speed_mps": 4})
    with flying(tmp_path, domain, flight) as user:
        assert "cannot stand still" in user.call(SetBool, "/pause", data=True).message
        assert status_of(user) == 0
    assert result_of(tmp_path / "r")["flights"][0]["delay_vehicle_s"] > 0
    assert [change.kind for change in Bag(tmp_path / "r").changes[0]][-2:] == ["ferry", "resume"]
    assert np.linalg.norm(user.vehicle.at_m - flight[1]) < 5
    assert is_told_to_stay(user.vehicle)


def test_silence_stops_the_vehicle_and_the_run(tmp_path, domain):
    with flying(tmp_path, domain, LONG) as user:
        user.until(lambda: user.vehicle.at_m[1] > 202)
        user.is_silent = True
        assert status_of(user) == 1
    assert "'u0': odometry lost at" in (log := (tmp_path / "log").read_text())
    assert " s. No odometry came" in log
    assert is_told_to_stay(user.vehicle)
    last = [*Bag(tmp_path / "r").steps()][-1].state.rows[0]
    assert np.linalg.norm(user.vehicle.at_m - last["planned_m"]) < 3 + 1  # its claim is 0.6 m long


def test_lockstep_refuses_the_stamps_of_mavros(tmp_path, domain):
    with flying(tmp_path, domain, LONG, lockstep=1, stale_s=0.5) as user:
        assert status_of(user) == 1
    assert "bridge.lockstep=0" in (tmp_path / "log").read_text()
    assert result_of(tmp_path / "r")["flights"][0]["outcome"] == "vehicle_not_ready"
    assert user.vehicle.at_m.tolist() == ORIGIN_M


def test_a_controller_that_hangs_and_then_ctrl_c_leave_the_vehicle_stopped(tmp_path, domain):
    (tmp_path / "slow.py").write_text(
        "import pathlib, time\n"
        "class Slow:\n"
        "    def act(self, batch):\n"
        f"        while pathlib.Path({str(tmp_path / 'hang')!r}).exists():\n"
        "            time.sleep(0.05)\n"
        "        return batch.fuse(0 * batch.position_m)\n"
    )
    with flying(tmp_path, domain, LONG, "--controller", f"{tmp_path / 'slow.py'}:Slow") as user:
        user.until(lambda: user.vehicle.velocity_mps[1] > 1.5)
        (tmp_path / "hang").touch()
        user.until(lambda: np.linalg.norm(user.vehicle.setpoints[-1][1]) < 0.1)
        (tmp_path / "hang").unlink()
        user.until(lambda: user.vehicle.velocity_mps[1] > 1.5)
        user.run.send_signal(signal.SIGINT)
        assert status_of(user) != 0
    assert result_of(tmp_path / "r")["flights"][0]["outcome"] == "unfinished"
    assert is_told_to_stay(user.vehicle)


def test_a_rotorpy_quadrotor_flies_through_the_bridge(tmp_path, domain):
    pytest.importorskip("rotorpy")
    bridge, world = {"enabled": 1, "lockstep": 1}, {"deadline_s": DEADLINE_S}
    scenario = write_scenario(tmp_path, [([0, 0, 50], [60, 30, 55])], bridge=bridge, world=world)
    variables = {"ROS_DOMAIN_ID": str(domain), **discovery_environment()}
    vehicles = [sys.executable, ROOT / "examples/rotorpy_fleet.py", scenario]
    with (
        started(vehicles, tmp_path / "vehicles.log", **variables),
        started(
            [*UAV, "run", scenario, "--out", tmp_path / "r"], tmp_path / "log", **variables
        ) as run,
    ):
        assert run.wait(DEADLINE_S) == 0
    rows = np.concatenate([step.state.rows for step in Bag(tmp_path / "r").steps()])
    assert 0.01 < rows["off_plan_m"].max() < 0.3
