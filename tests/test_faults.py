"""No node waits for ever, however the others are killed and paused."""

from itertools import count, islice

import pytest

from benchmarks.faults import NEVER_S, Fault, Schedule, drawn_schedule, problem_with
from support import needs_ros
from uav_core.messages.topics import HEARTBEAT_S
from uav_sim.ros.heartbeats import MONITOR, NodeId, Watchdog

pytestmark = pytest.mark.slow

POLICY = NodeId("policy")
CLOCK_S = count(0, HEARTBEAT_S)


def killed(node, moment, after_s, lasts_s):
    return Fault(node, True, moment, after_s, lasts_s)


def paused(node, moment, after_s, lasts_s):
    return Fault(node, False, moment, after_s, lasts_s)


SCHEDULES = {
    "the policy dies before the recorder has heard it": Schedule(
        [paused("recorder", "cruise", 0, 4), killed("policy", "cruise", 0.3, 0.5)]
    ),
    "the monitor stops just before the last step": Schedule(
        [paused("monitor", "approach", 0, NEVER_S)]
    ),
    "all who hold a new route but the world die or sleep": Schedule(
        [
            paused("recorder", "change", 0, 4),
            paused("trackers_1", "change", 0, 3),
            killed("planner", "change", 0.3, 0.1),
            killed("policy", "change", 0.3, 2),
        ]
    ),
    **{f"seed {seed}": drawn_schedule(seed) for seed in range(3)},
}


@needs_ros
@pytest.mark.parametrize("name", SCHEDULES)
def test_the_run_ends_with_every_step_in_the_bag(tmp_path, name):
    assert problem_with(SCHEDULES[name], tmp_path) == ""


def call_for(watchdog, duration_s):
    times_s = islice(CLOCK_S, round(duration_s / HEARTBEAT_S))
    return [lost for time_s in times_s for lost in watchdog.call(time_s)]


def test_a_burst_of_calls_after_a_pause_blames_nobody():
    watchdog = Watchdog(deadline_s=1)
    watchdog.hear(POLICY, process=1)
    assert not any(watchdog.call(100 + late / 1000) for late in range(50))


def test_a_node_is_lost_after_the_deadline_and_given_up_much_later():
    watchdog = Watchdog(deadline_s=2)
    watchdog.hear(POLICY, process=1)
    assert call_for(watchdog, 2) == []
    assert (call_for(watchdog, 118), watchdog.unrecoverable()) == ([POLICY], {})
    call_for(watchdog, 1)
    assert watchdog.unrecoverable() == {POLICY: "has been silent for 120 s"}
    assert watchdog.hear(POLICY, process=2)
    assert (watchdog.lost, watchdog.unrecoverable()) == ([], {})


def test_a_node_that_keeps_crashing_at_one_step_is_given_up():
    watchdog = Watchdog(deadline_s=5)
    for process in range(30):
        watchdog.hear(POLICY, process)
        watchdog.note_step()
    assert not watchdog.unrecoverable()
    for process in range(10):
        watchdog.hear(POLICY, process)
    assert watchdog.unrecoverable() == {POLICY: "has started 10 times within one step"}


def test_a_node_that_was_never_heard_can_be_missed():
    watchdog = Watchdog(deadline_s=1)
    watchdog.hear(POLICY, process=1)
    assert watchdog.unheard(["planner", "policy", "trackers_0"]) == ["planner", "trackers_0"]
    watchdog.expect(MONITOR)
    assert call_for(watchdog, 2) == [POLICY, MONITOR]
