"""No node waits for ever, however the others are killed and paused."""

from itertools import count, islice

import pytest

from benchmarks.faults import NEVER_S, Fault, Schedule, drawn_schedule, problem_with
from support import needs_ros
from uav_core.topics import HEARTBEAT_S
from uav_sim.roll_call import MONITOR, Member, RollCall, members_of_launch

POLICY = Member("policy")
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


def call_for(roll_call, duration_s):
    times_s = islice(CLOCK_S, round(duration_s / HEARTBEAT_S))
    return [lost for time_s in times_s for lost in roll_call.call(time_s)]


def test_a_burst_of_calls_after_a_pause_blames_nobody():
    roll_call = RollCall(deadline_s=1)
    roll_call.hear(POLICY, process=1)
    assert not any(roll_call.call(100 + late / 1000) for late in range(50))


def test_a_node_is_lost_after_the_deadline_and_given_up_much_later():
    roll_call = RollCall(deadline_s=2)
    roll_call.hear(POLICY, process=1)
    assert call_for(roll_call, 2) == []
    assert (call_for(roll_call, 118), roll_call.hopeless()) == ([POLICY], {})
    call_for(roll_call, 1)
    assert roll_call.hopeless() == {POLICY: "has been silent for 120 s"}
    assert roll_call.hear(POLICY, process=2)
    assert (roll_call.lost, roll_call.hopeless()) == ([], {})


def test_a_node_that_keeps_crashing_at_one_step_is_given_up():
    roll_call = RollCall(deadline_s=5)
    for process in range(30):
        roll_call.hear(POLICY, process)
        roll_call.note_step()
    assert not roll_call.hopeless()
    for process in range(10):
        roll_call.hear(POLICY, process)
    assert roll_call.hopeless() == {POLICY: "has started 10 times within one step"}


def test_a_node_that_was_never_heard_can_be_missed():
    roll_call = RollCall(deadline_s=1)
    roll_call.hear(POLICY, process=1)
    assert [*map(str, roll_call.unheard(members_of_launch(2)))] == [
        "planner",
        "monitor",
        "trackers_0",
        "trackers_1",
    ]
    roll_call.expect(MONITOR)
    assert call_for(roll_call, 2) == [POLICY, MONITOR]
