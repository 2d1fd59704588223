"""Parameters for a user's own controller."""

from pathlib import Path

import numpy as np
import pytest

from support import needs_ros, result_of, uav, write_scenario
from uav_core.plugins.loader import from_any_folder, load_controller, shipped_weights
from uav_core.plugins.names import split_name
from uav_sim import api, cli
from uav_sim.suites.controllers import Choice, checked_names, choices_of

OWN = """
from __future__ import annotations
from pathlib import Path
from typing import Literal
import numpy as np


class Lift:
    def __init__(
        self, push: float = 0.0, count: int = 1, name: str = "", side: Literal["l", "r"] = "l",
        gains: tuple[float, float] = (1, 1), file: Path | None = None, gain=1, is_on=False,
        table: np.ndarray = None,
    ):
        vars(self).update(locals())

    def act(self, batch):
        return batch.fuse(np.tile([0, 0, self.push], (len(batch), 1)))
"""
HOP = [([0, 0, 30], [60, 0, 30])]


@pytest.fixture
def own(tmp_path):
    path = tmp_path / "a (b=1), c" / "lift (2).py"
    path.parent.mkdir()
    path.write_text(OWN)
    return str(path)


def names(own, *parameters, sweeps=(), scenario=None):
    return checked_names([Choice(own, parameters, sweeps)], None, scenario)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("push=2", 2.0),
        ("push = -1e-3", -0.001),
        ("push=inf", float("inf")),
        ("count=3", 3),
        ("name=007", "007"),
        ("name=12", "12"),
        ("name=true", "true"),
        ("name=it's (a=1), #2 // b", "it's (a=1), #2 // b"),
        ("name=__import__('os').getpid()", "__import__('os').getpid()"),
        ("side=r", "r"),
        ("gains=[1, 2.5]", (1.0, 2.5)),
        ("file=data/x.npy", Path("data/x.npy")),
        ("file=none", None),
        ("gain=0.5", 0.5),
        ("gain=2", 2),
        ("is_on=true", True),
        ("table=[[1, 2]]", [[1, 2]]),
    ],
)
def test_a_value_arrives_in_the_constructors_own_type(own, given, expected):
    (name,) = names(own, given)
    value = getattr(load_controller(from_any_folder(name)), given.partition("=")[0].strip())
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("psh=1", "no parameter 'psh'. Did you mean 'push'?"),
        ("push=far", "push='far': it should be a valid number"),
        ("push=true", "push=True: it should be a valid number"),
        ("push=0,5", "push=(0, 5): it should be a valid number"),
        ("count=1.5", "it should be a valid integer"),
        ("side=up", "it should be 'l' or 'r'"),
        ("is_on=3", "it should be a valid boolean"),
    ],
)
def test_a_wrong_name_or_type_is_told_with_the_parameters_that_exist(own, given, cause):
    with pytest.raises(api.InputError) as refusal:
        names(own, given)
    assert cause in str(refusal.value)
    assert "Its parameters are: push: float = 0.0, count: int = 1" in str(refusal.value)


def test_other_refusals(own, tmp_path):
    (needy := tmp_path / "needy.py").write_text(
        "class Needy:\n  def __init__(self, k):\n    1 / k\n  def act(self, batch): ..."
    )
    for choice, cause in [
        (Choice(str(needy)), "needs the parameter 'k'"),
        (Choice(str(needy), ["k=0"]), r"needy.py, line 3, in __init__: ZeroDivisionError"),
        (Choice("orca", ["k=1"]), "Only your own controllers"),
        (Choice("td3(k=1)"), "Only your own controllers"),
        (Choice(own, ["push"]), "should be as in --param"),
        (Choice(own, ["push=1"], ["push=1,2"]), "given twice"),
        (Choice(own, [], ["push=1,,2"]), "should be as in --sweep"),
        (Choice(own, [], [f"{k}={'1,2,3,4,5,6'}" for k in ("push", "count", "gain")]), "of 200"),
        (Choice(f"{own}(push=)"), "with a name and a plain value"),
        (Choice(f"{own}(push=print(1))"), "with a name and a plain value"),
    ]:
        with pytest.raises(api.InputError, match=cause):
            checked_names([choice], None, None)
    with pytest.raises(api.InputError, match="cannot be recorded"):
        api.with_parameters(own, push=print)


def test_names_without_parameters_are_as_before(own, tmp_path):
    (weights := tmp_path / "policy(a=1)").write_bytes(shipped_weights("td3").read_bytes())
    for name in (own, f"{own}:Lift", str(weights), "uav_residual_policy.baselines.orca:Orca"):
        assert names(name) == [name]


def test_sweeps_combine_and_belong_to_the_controller_before_them(own):
    words = ["--controller", own, "--sweep=gains=[1,2],[3,4]", "--sweep=side=l,r", "--param=push=1"]
    options = cli.build_parser().parse_args(["evaluate", "stress", *words, "--controller=orca"])
    *swept, other = checked_names(choices_of(options.controller, options.parameters), None, None)
    assert other == "orca"
    assert [split_name(name)[1] for name in swept] == [
        {"push": 1, "gains": gains, "side": side} for gains in ([1, 2], [3, 4]) for side in "lr"
    ]
    with pytest.raises(api.InputError, match="after the --controller"):
        choices_of([own, "orca"], [(0, "--param", "push=1")])


def test_a_scenarios_parameters_give_way_to_the_users_and_a_wrong_one_names_its_line(own, tmp_path):
    given = {"push": 0.25, "count": 2, "gain": 3, "gains": [3, 4], "name": "007"}
    scenario = write_scenario(tmp_path, HOP, controller_parameters=given)
    (name,) = names(api.with_parameters(own, count=np.int64(5)), "gain=7", scenario=scenario)
    assert split_name(name)[1] == given | {"count": 5, "gain": 7}
    assert names("orca", scenario=scenario) == ["orca"]
    scenario = write_scenario(tmp_path, HOP, controller_parameters={"psh": 1})
    with pytest.raises(api.InputError, match=r"scenario.yaml, line 3: .* no parameter 'psh'"):
        api.fly(scenario, own)


@pytest.mark.parametrize("engine", ["direct", pytest.param("ros", marks=needs_ros)])
def test_both_engines_fly_with_the_parameters_and_the_bag_records_them(own, tmp_path, engine):
    scenario, out = (
        write_scenario(tmp_path, HOP, controller_parameters={"push": 0.1}),
        tmp_path / "o",
    )
    words = ["run", scenario, "--engine", engine, "--controller", own, "--param=count=2"]
    assert uav(*words, "--out", out).returncode == 0
    (flown,), plain = api.read_bag(out), api.fly(scenario, api.with_parameters(own, push=0))
    assert flown.mission.spec.controller == result_of(out)["controller"]
    assert flown.mission.spec.controller == f"{own}(push=0.1, count=2)"
    first, other = (one.samples[0]["wanted_action"][2] for one in (flown, plain))
    assert first - other == pytest.approx(0.1)


@pytest.mark.slow
def test_a_cluster_flies_a_sweep_over_seeds_as_this_process_does(own, tmp_path):
    pytest.importorskip("distributed")
    sweep = [api.with_parameters(own, push=push) for push in (0, 0.3)]
    asked = {"episodes": 1, "seeds": [0, 1], "shields": [True]}
    rows = api.evaluate(write_scenario(tmp_path, HOP), sweep, **asked)
    assert rows[0]["deviation_m"] < rows[1]["deviation_m"]
    assert api.evaluate(tmp_path / "scenario.yaml", sweep, workers=1, **asked) == rows
