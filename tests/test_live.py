"""A flight over DDS while things happen to it: requests, killed nodes, and outside vehicles."""

import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ros_support import Processes, client
from support import (
    DEADLINE_S,
    DISTURBANCE,
    ROOT,
    UAV,
    fly,
    needs_ros,
    result_of,
    started,
    write_scenario,
)
from uav_core.bag_reader import Bag
from uav_core.state import Shield
from uav_sim import api
from uav_sim.node_table import discovery_environment

pytestmark = needs_ros


def point(x, y, z):
    from geometry_msgs.msg import Point

    return Point(x=float(x), y=float(y), z=float(z))


def test_requests_and_the_loss_of_each_kind_of_node_harm_no_flight(tmp_path, domain):
    from geometry_msgs.msg import PoseStamped
    from std_srvs.srv import SetBool, Trigger
    from uav_msgs.msg import FleetState
    from uav_msgs.srv import AddFlight, CloseZone, Name

    flights = [([0, 0, 50], [900, 0, 50]), ([900, 0, 50], [0, 0, 50])]
    scenario = write_scenario(tmp_path, flights, disturbance=DISTURBANCE, world={"deadline_s": 1})
    with ExitStack() as stack, client(domain) as user:
        nodes = Processes(stack, tmp_path, domain, scenario)
        nodes.start(*nodes.table)
        states = user.collect(FleetState, "/fleet/state")
        goals = user.node.create_publisher(PoseStamped, "/u1/goal_pose", 1)

        def step(count):
            for _ in range(count):
                target = int(user.call(Trigger, "/step").message.split()[-1])
            user.until(lambda: states and states[-1].step == target)

        def kill(name):
            nodes.running[name].kill()
            user.until(lambda: f"{name} is silent" in (tmp_path / "world.log").read_text())
            step(2)
            assert name in states[-1].lost_nodes

        def revive(name):
            nodes.start(name)
            user.until(lambda: f"{name} is back" in (tmp_path / "world.log").read_text())
            step(3)

        step(30)
        ends = {"start": point(300, 80, 0), "goal": point(600, -80, 30)}
        assert user.call(AddFlight, "/add_flight", id="late", **ends).success
        assert user.call(AddFlight, "/add_flight", id="never", depart_s=500.0, **ends).step == 31
        assert "is taken" in user.call(AddFlight, "/add_flight", id="late", **ends).message
        assert "Did you mean 'u0'" in user.call(Name, "/cancel_flight", name="u00").message
        assert "radius_m" in user.call(CloseZone, "/close_zone", name="fire").message
        goal = PoseStamped()
        goal.pose.position = point(0, 60, 0)
        user.until(goals.get_subscription_count)
        goals.publish(goal)
        user.until(lambda: step(1) or states[-1].changes == 3)
        assert user.call(Name, "/cancel_flight", name="never").success
        step(10)

        kill("planner")
        zone = {"center": point(450, 0, 0), "radius_m": 50.0}
        assert user.call(CloseZone, "/close_zone", name="fire", **zone).success
        step(10)
        revive("planner")
        for name in ("trackers_1", "policy", "monitor"):
            kill(name)
            step(70 if name == "monitor" else 5)
            revive(name)
        user.call(SetBool, "/pause", data=False)
        user.until((tmp_path / "r/result.json").exists)

    result, (flown,) = result_of(tmp_path / "r"), api.read_bag(tmp_path / "r")
    assert [flight["outcome"] for flight in result["flights"]] == ["arrived"] * 3 + ["cancelled"]
    assert (result["cut_short"], result["min_separation_m"] >= 8) == (False, True)
    samples = flown.samples
    assert samples[samples["uav"] == 1][-1]["position_m"] == pytest.approx([0, 60, 0], abs=2.2)
    assert np.linalg.norm(samples["position_m"][:, :2] - (450, 0), axis=1).min() > 50
    braked = np.bincount(samples["uav"][samples["shield"] == Shield.NO_ACTION])
    assert braked[1] >= braked[0] + 5 >= 10  # the first lacked only the policy
    assert not any("Traceback" in log.read_text() for log in tmp_path.glob("*.log"))


def test_a_bags_changes_fly_the_same_trajectory_on_the_direct_engine(tmp_path, domain):
    from std_srvs.srv import SetBool, Trigger
    from uav_msgs.srv import AddFlight, CloseZone, Name

    scenario = write_scenario(tmp_path, [([0, 0, 50], [3000, 0, 50])], disturbance=DISTURBANCE)
    command = [*UAV, "run", scenario, "--rate", 30, "--out", tmp_path / "r"]
    with (
        started(command, tmp_path / "log", ROS_DOMAIN_ID=str(domain)) as run,
        client(domain) as user,
    ):
        user.call(SetBool, "/pause", data=True)
        corners = [point(x, y, 0) for x, y in ((2500, -40), (2600, -40), (2550, 40))]
        for kind, name, fields in (
            (
                AddFlight,
                "/add_flight",
                {"id": "late", "start": point(2900, 0, 50), "goal": point(900, 0, 50)},
            ),
            (CloseZone, "/close_zone", {"name": "fire", "polygon": corners}),
            (
                CloseZone,
                "/close_zone",
                {"name": "drill", "center": point(2000, 0, 0), "radius_m": 30.0},
            ),
            (Name, "/open_zone", {"name": "drill"}),
        ):
            assert user.call(kind, name, **fields).success
            user.call(Trigger, "/step")
        user.call(SetBool, "/pause", data=False)
        assert run.wait(DEADLINE_S) == 0
    (flown,), positions_m = api.read_bag(tmp_path / "r"), []
    assert len(Bag(tmp_path / "r").changes[0]) == 4
    fly(
        flown.mission,
        watch=lambda w: positions_m.append(w.fleet.uavs["position_m"][w.fleet.present_rows()]),
    )
    assert np.array_equal(np.vstack(positions_m), flown.samples["position_m"])


def test_a_rotorpy_quadrotor_flies_through_the_bridge(tmp_path, domain):
    pytest.importorskip("rotorpy")
    scenario = write_scenario(
        tmp_path, [([0, 0, 50], [60, 30, 55])], bridge={"enabled": 1, "lockstep": 1}
    )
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
    assert 0.01 < np.linalg.norm(rows["position_m"] - rows["planned_m"], axis=1).max() < 1.5


def test_a_vehicle_in_real_time_with_its_own_origin_and_heading(tmp_path, domain):
    from geometry_msgs.msg import TwistStamped
    from nav_msgs.msg import Odometry
    from rclpy.qos import qos_profile_sensor_data as best_effort
    from std_srvs.srv import SetBool

    bridge = {"enabled": 1, "local_origin": 1, "lead_s": 0, "tracking_error_m": 3}
    scenario = write_scenario(
        tmp_path, [([500, 200, 50], [515, 200, 50], {"max_speed_mps": 5})], bridge=bridge
    )
    turn, vehicle = (
        Rotation.from_euler("z", 2.0),
        {"at_m": np.array([0.0, 2.0, 0.0]), "v": np.zeros(3)},
    )
    command = [*UAV, "run", scenario, "--out", tmp_path / "r"]
    with (
        started(command, tmp_path / "log", ROS_DOMAIN_ID=str(domain)) as run,
        client(domain) as user,
    ):
        odometry = user.node.create_publisher(
            Odometry, "/u0/mavros/local_position/odom", best_effort
        )

        def follow(setpoint):
            linear = setpoint.twist.linear
            vehicle["v"] = np.array([linear.x, linear.y, linear.z])

        def move():
            vehicle["at_m"] += vehicle["v"] * (
                time.monotonic() - vehicle.get("then_s", time.monotonic())
            )
            vehicle["then_s"], message = time.monotonic(), Odometry()
            pose, linear = message.pose.pose, message.twist.twist.linear
            pose.position = point(*vehicle["at_m"])
            _, _, pose.orientation.z, pose.orientation.w = turn.as_quat().tolist()
            linear.x, linear.y, linear.z = turn.inv().apply(vehicle["v"]).tolist()
            odometry.publish(message)

        user.node.create_subscription(
            TwistStamped, "/u0/mavros/setpoint_velocity/cmd_vel", follow, best_effort
        )
        user.node.create_timer(0.02, move)
        assert "cannot stand still" in user.call(SetBool, "/pause", data=True).message
        user.until(lambda: run.poll() is not None)
        assert run.returncode == 0
    assert result_of(tmp_path / "r")["flights"][0]["delay_vehicle_s"] > 0
    assert vehicle["at_m"][0] > 9
