"""No edit or move leaves a stale kernel in the cache."""

import subprocess
import sys

import numba
import pytest

from uav_core.numeric.vectors import distance, norm, unit

KERNEL = "from uav_core.numeric.kernels import kernel\n@kernel\ndef {}:\n    return {}\n"


@pytest.fixture
def package(tmp_path):
    (tmp_path / "uav_trial/deep").mkdir(parents=True)
    (tmp_path / "uav_trial/__init__.py").touch()
    (tmp_path / "uav_trial/deep/__init__.py").touch()
    return tmp_path / "uav_trial"


def answer(package, call="outer()"):
    command = [sys.executable, "-B", "-c", f"from uav_trial.outer import *; print({call})"]
    return int(subprocess.check_output(command, cwd=package.parent))


@pytest.mark.parametrize(
    ("file", "statement", "call"),
    [
        ("deep/inner.py", "from uav_trial.deep.inner import inner", "inner()"),
        ("deep/inner.py", "from uav_trial.deep import inner", "inner.inner()"),
        ("deep/__init__.py", "from uav_trial.deep import inner", "inner()"),
    ],
)
def test_a_kernel_is_compiled_again_when_one_that_it_calls_changes(package, file, statement, call):
    (package / "outer.py").write_text(f"{statement}\n{KERNEL.format('outer()', call)}")
    for value in (1, 2):
        (package / file).write_text(KERNEL.format("inner()", value))
        assert answer(package) == value
    assert len(list(package.glob("__pycache__/outer.kernels/*"))) == 1


def test_a_type_that_a_cached_kernel_takes_can_move(package):
    pair = "from typing import NamedTuple\nclass Pair(NamedTuple):\n    a: int\n    b: int\n"
    for module in ("pair", "deep.pair"):
        (file := package / f"{module.replace('.', '/')}.py").write_text(pair)
        outer = KERNEL.format("outer(pair)", "pair.a + pair.b")
        (package / "outer.py").write_text(f"from uav_trial.{module} import Pair\n{outer}")
        assert answer(package, "outer(Pair(1, 2))") == 3
        file.unlink()


def test_compiling_is_said_once_and_only_what_python_calls_is_cached(package):
    chain = [KERNEL.format(f"link{n}(a)", f"link{n + 1}(a + 1)") for n in range(20)]
    last, first = KERNEL.format("link20(a)", "a"), KERNEL.format("outer()", "link0(1)")
    (package / "outer.py").write_text("".join([*chain, last, first]))
    program = (
        "from uav_trial.outer import *; from uav_core.numeric.linking import is_cached;"
        "print(is_cached(outer), outer(), is_cached(outer), is_cached(link0))"
    )
    cold, warm = (
        subprocess.run([sys.executable, "-c", program], cwd=package.parent, capture_output=True)
        for _ in range(2)
    )
    assert (cold.stdout, cold.stderr.count(b"Compiling kernels")) == (b"False 21 True False\n", 1)
    assert (warm.stdout, warm.stderr) == (b"True 21 True False\n", b"")


def test_a_users_own_numba_function_can_call_kernels_that_call_others():
    own = numba.njit(lambda a, b: distance(a, b) + norm(unit(b)))
    assert own((0.0, 0.0, 0.0), (3.0, 4.0, 0.0)) == pytest.approx(6)
