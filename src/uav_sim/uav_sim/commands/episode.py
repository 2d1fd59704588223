"""`uav episode`: fly one episode of an evaluation again, with a full report."""

from argparse import Namespace

from uav_core.scenario.overrides import Overrides
from uav_sim.commands.run import fly_and_report, with_controller
from uav_sim.engine.recording import choose_engine
from uav_sim.suites.choosing import choose, default_controller
from uav_sim.suites.controllers import scenario_of
from uav_sim.suites.tasks import TaskSource
from uav_sim.support.output import check_free


def main(options: Namespace) -> int:
    """Draw the episode, fly and report it, and return the exit status."""
    check_free(options.out)
    overrides = Overrides(options.config, options.set)
    base, (case,) = choose(options.suite, options.city, [options.case], overrides, options.preset)
    options.controller = options.controller or default_controller(options.suite)
    base = with_controller(base, options, choose_engine(options.engine), scenario_of(options.suite))
    tasks = TaskSource(base, options.seed or 0, options.split).draw(case, [options.number])
    return fly_and_report(tasks.mission, options)
