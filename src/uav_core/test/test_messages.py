import subprocess
import sys

import pytest

from uav_core import cdr, topics
from uav_core.state import COMMAND, CONFLICT, UAV, Alarm, Hold, Kind, Phase, Shield


@pytest.mark.parametrize(
    ("topic", "enum"),
    [
        (topics.STATE, Phase),
        (topics.STATE, Hold),
        (topics.STATE, Alarm),
        (topics.COMMAND, Shield),
        (topics.CONFLICTS, Kind),
    ],
)
def test_constants_are_those_of_the_message_files(topic, enum):
    prefix, constants = f"{enum.__name__.upper()}_", cdr.typestore().fielddefs[topic.type][0]
    declared = {name: value for name, _, value in constants if name.startswith(prefix)}
    assert declared == {prefix + member.name: member.value for member in enum}


@pytest.mark.parametrize(
    ("topic", "record"),
    [(topics.STATE, UAV), (topics.COMMAND, COMMAND), (topics.CONFLICTS, CONFLICT)],
)
def test_arrays_have_the_type_of_their_records(topic, record):
    fields = dict(cdr.typestore().fielddefs[topic.type][1])
    arrays = {name: kind[1][0][1][0] for name, kind in fields.items() if kind[0].name == "SEQUENCE"}
    arrays.pop("lost_nodes", None)
    assert arrays == {name: record[name].base.name for name in arrays}
    assert record is UAV or set(arrays) == set(record.names)


def test_a_kernel_is_compiled_again_when_one_that_it_calls_changes(tmp_path):
    package = tmp_path / "uav_trial"
    package.mkdir()
    (package / "__init__.py").touch()
    kernel = "from uav_core.kernels import kernel\n@kernel\ndef {}():\n    return {}\n"
    outer = "from uav_trial.inner import inner\n" + kernel.format("outer", "inner()")
    (package / "outer.py").write_text(outer)
    for value in (1, 22):
        (package / "inner.py").write_text(kernel.format("inner", value))
        command = [sys.executable, "-c", "from uav_trial.outer import outer; print(outer())"]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == value
