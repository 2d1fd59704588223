"""A flight over DDS while things happen to it: requests, and nodes that fail."""

import re
from contextlib import ExitStack

import numpy as np
import pytest

from ros_support import Processes, client
from support import DISTURBANCE, fly, needs_ros, result_of, write_scenario
from uav_core.bag.reader import Bag
from uav_core.vehicle.records import ShieldReason
from uav_sim import api

pytestmark = [pytest.mark.slow, needs_ros]


def point(x, y, z):
    from geometry_msgs.msg import Point

    return Point(x=float(x), y=float(y), z=float(z))


def stepper(user):
    """Return the states as they come, and a function that flies so many steps to their end."""
    from std_srvs.srv import Trigger
    from uav_msgs.msg import FleetState

    states = user.collect(FleetState, "/fleet/state")

    def step(count):
        for _ in range(count):
            target = int(user.call(Trigger, "/step").message.split()[-1])
        user.until(lambda: states and states[-1].step == target)

    return states, step


def test_requests_and_the_loss_of_each_kind_of_node_harm_no_flight(tmp_path, domain):
    from geometry_msgs.msg import PoseStamped
    from std_srvs.srv import SetBool
    from uav_msgs.srv import AddFlight, CloseZone, Name

    flights = [([0, 0, 50], [900, 0, 50]), ([900, 0, 50], [0, 0, 50])]
    scenario = write_scenario(tmp_path, flights, disturbance=DISTURBANCE, world={"deadline_s": 1})
    with ExitStack() as stack, client(domain) as user:
        nodes = Processes(stack, tmp_path, domain, scenario)
        nodes.start(*nodes.table)
        states, step = stepper(user)
        goals = user.node.create_publisher(PoseStamped, "/u1/goal_pose", 1)

        def await_news(name, word):
            """A busy machine can lose any node for a moment, so only the latest news count."""

            def is_in_force():
                log = (tmp_path / "world.log").read_text()
                if re.findall(rf"{name} is (\w+)", log)[-1:] != [word]:
                    return False
                step(2)
                return (name in states[-1].lost_nodes) == (word == "silent")

            user.until(is_in_force)

        def kill(name):
            nodes.running[name].kill()
            nodes.running[name].wait()
            await_news(name, "silent")

        def revive(name):
            nodes.start(name)
            await_news(name, "back")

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
        user.until(lambda: "/u1/goal_pose is taken" in (tmp_path / "world.log").read_text())
        step(1)
        assert states[-1].changes == 3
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
    braked = {"trackers_1": [], "policy": []}
    for state, command, _ in Bag(tmp_path / "r").steps():
        if len(state.lost_nodes) == 1 and state.lost_nodes[0] in braked and command:
            own = command.rows["uav"][command.rows["shield"] == ShieldReason.NO_ACTION]
            braked[state.lost_nodes[0]].append(set(own.tolist()))
    assert braked["trackers_1"].count({1}) >= 5
    assert sum(own >= {0, 1} for own in braked["policy"]) >= 5
    assert not any("Traceback" in log.read_text() for log in tmp_path.glob("*.log"))


def test_a_bags_changes_fly_the_same_trajectory_on_the_direct_engine(tmp_path, domain):
    from std_srvs.srv import SetBool
    from uav_msgs.srv import AddFlight, CloseZone, Name

    scenario = write_scenario(tmp_path, [([0, 0, 50], [3000, 0, 50])], disturbance=DISTURBANCE)
    with ExitStack() as stack, client(domain) as user:
        nodes = Processes(stack, tmp_path, domain, scenario)  # paused, so no request comes late
        nodes.start(*nodes.table)
        _, step = stepper(user)
        step(1)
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
            step(1)
        user.call(SetBool, "/pause", data=False)
        user.until((tmp_path / "r/result.json").exists)
    (flown,), positions_m = api.read_bag(tmp_path / "r"), []
    assert len(Bag(tmp_path / "r").changes[0]) == 4
    fly(
        flown.mission,
        watch=lambda w: positions_m.append(w.fleet.uavs["position_m"][w.fleet.present_rows()]),
    )
    assert np.array_equal(np.vstack(positions_m), flown.samples["position_m"])
