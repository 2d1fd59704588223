"""The Python API, and users' own controllers."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import ROOT, result_of, table_of, write_scenario
from uav_sim import api
from uav_sim.support.extras import missing_extra

ARENA = ROOT / "examples/arena.yaml"


class Idle:
    def act(self, batch):
        return batch.reference_action


class PressesCtrlC:
    def act(self, batch):
        os.kill(os.getpid(), signal.SIGINT)


def test_the_arrays_of_a_bag_are_the_runs_trajectories(tmp_path):
    flown = api.fly(ARENA, Idle, out=tmp_path)
    rows, samples = table_of(tmp_path / "trajectories.csv"), flown.samples
    assert flown.result == result_of(tmp_path)
    written = np.array([[float(row[name]) for name in "txyz"] for row in rows])
    assert np.column_stack([samples["time_s"], samples["position_m"]]) == pytest.approx(
        written, abs=1e-4
    )
    is_changed = (samples["wanted_action"] != samples["executed_action"]).any(axis=1)
    is_last = np.isnan(samples["wanted_action"][:, 0])
    assert (is_last.sum(), is_changed[~is_last].any()) == (5, True)
    assert not is_changed[~is_last & (samples["shield"] == 0)].any()


def test_ctrl_c_is_a_keyboard_interrupt_after_which_any_thread_can_fly():
    with pytest.raises(KeyboardInterrupt):
        api.fly(ARENA, PressesCtrlC)
    with ThreadPoolExecutor() as pool:
        assert pool.submit(api.fly, ARENA).result().result["all_success"]


@pytest.fixture
def fly_with(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "unused")  # so that sys.path is restored

    def fly_with(source, name="mine.py"):
        (tmp_path / f"{name.split('.')[0].split(':')[0]}.py").write_text(source)
        return api.fly(write_scenario(tmp_path, [([0, 0, 20], [50, 0, 20])]), name)

    return fly_with


ACT = "class A:\n    def act(self, batch):\n        return {}\n"
SOUND = ACT.format("batch.reference_action")


@pytest.mark.parametrize("name", ["mine.py", "mine.py:A", "beside_me:A"])
def test_a_controller_is_found_by_its_file_or_in_the_present_folder(fly_with, name):
    assert fly_with(SOUND, name).result["all_success"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (ACT.format("1 / 0"), r"mine.py, line 3, in act: ZeroDivisionError.*\n    return 1 / 0"),
        (
            ACT.format("f(batch)") + "def f(b):\n    b.nearby(99)",
            "mine.py, line 5, in f: IndexError",
        ),
        ("import no_such_thing", "mine.py, line 1, in <module>: ModuleNotFoundError"),
        (SOUND + "    def __init__(self): {}[1]", "mine.py, line 4, in __init__: KeyError"),
        (SOUND + "    def reset(self): {}[1]", "mine.py, line 4, in reset: KeyError"),
        (SOUND + "def (", "mine.py, line 4: SyntaxError"),
        (SOUND + "class B(A): pass", "it defines A and B. Name one"),
        ("x = 1", "no class with an act"),
        (ACT.format("'left'"), "returned no array of numbers"),
    ],
)
def test_a_controllers_mistake_is_shown_at_the_users_line(fly_with, source, message):
    with pytest.raises(api.InputError, match=message):
        fly_with(source)


def test_plan_takes_degrees_by_name_and_refuses_them_as_metres():
    start = {"lat": 51.16109, "lon": 71.42555, "alt_m": 110}
    route = api.plan("astana", start, (490, -390, 20))
    assert route.points_m[0] == pytest.approx([-710, -123, 110], abs=1)
    with pytest.raises(api.InputError, match="look like degrees"):
        api.plan("astana", tuple(start.values()), (490, -390, 20))


def test_a_missing_extra_is_named_with_its_install_command():
    assert missing_extra("train", "numpy") == ""
    assert missing_extra("train", "numpy", "no_such_module").endswith("-m pip install '.[train]'")
