"""Before a launch starts any node: check its arguments, make its folder, print its node table."""

import json
import sys
from dataclasses import asdict
from typing import Any

from uav_core.support.errors import InputError
from uav_sim.cli import build_parser, exit_status
from uav_sim.commands.run import prepare
from uav_sim.commands.warm_up import compile_if_new
from uav_sim.engine.slots import with_slots
from uav_sim.live.hosting import listen
from uav_sim.ros.domain import claim_domain, users_domain
from uav_sim.ros.node_table import REPLACEABLE, NodeSpec, live_view, node_table
from uav_sim.support.output import new_folder

_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


def _flag(given: dict[str, str], name: str) -> bool:
    if given[name].lower() not in _TRUTHS:
        raise InputError(f"{name}:={given[name]}: it must be true or false")
    return _TRUTHS[given[name].lower()]


def _live_port(value: str) -> int | None:
    """Return the port that `live:=` asks for, once it is known to be free; 0 is any."""
    if value.lower() in _TRUTHS:
        return 0 if _TRUTHS[value.lower()] else None
    if not (value.isdecimal() and int(value) <= 65535):
        raise InputError(f"live:={value}: it must be true, false or a port")
    listen(int(value)).close()
    return int(value)


def launch_table(given: dict[str, str]) -> list[NodeSpec]:
    """Check a launch's arguments, make its folder, and return the processes to start."""
    port = _live_port(given["live"])
    names = ("out", "rate", "controller", "seed", "config")
    words = [f"--{name}={given[name]}" for name in names if given[name]]
    words += [f"--set={assignment}" for assignment in given["set"].split()]
    words += [] if _flag(given, "shield") else ["--no-shield"]
    choices: dict[str, Any] = {name: _flag(given, name) for name in ("paused", "exit_when_done")}
    choices["without"] = given["without"].replace(",", " ").split()
    if not set(choices["without"]) <= set(REPLACEABLE):
        raise InputError(f"without:={given['without']}: it can name {', '.join(REPLACEABLE)}")
    options = build_parser().parse_args(["run", *words, "--", given["scenario"]])
    with claim_domain(users_domain() or 0):  # the world claims it for good
        mission = prepare(options, "ros")
        compile_if_new()
        mission = with_slots(mission)[0]
        folder = new_folder(options.out, mission.spec.title)
    mission.save(folder)
    flights, has_bridge = len(mission.spec.episodes[0].flights), mission.settings.bridge.enabled
    table = node_table(folder, flights, options.rate, has_bridge=has_bridge, **choices)
    return table if port is None else [*table, live_view(folder, port)]


def _print_table(given: dict[str, str]) -> int:
    print(json.dumps([asdict(spec) for spec in launch_table(given)]))
    return 0


def main() -> int:
    """Read the launch's arguments as JSON from the command line, and return the exit status."""
    return exit_status(lambda: _print_table(json.loads(sys.argv[1])))
