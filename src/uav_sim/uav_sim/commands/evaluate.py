"""`uav evaluate`: compare controllers on a suite of tasks."""

import os
import shlex
import sys
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from uav_core.city.catalogue import BUNDLED, DEFAULT_CITY
from uav_core.plugins.loader import from_any_folder
from uav_core.scenario.overrides import Overrides
from uav_core.support.disk import Writing
from uav_core.support.errors import InputError
from uav_sim.commands.warm_up import compile_if_new
from uav_sim.engine.recording import choose_engine
from uav_sim.evaluation.report import EpisodeCommand, summary, write_evaluation
from uav_sim.evaluation.resuming import folder_to_resume, request_of
from uav_sim.evaluation.runner import Evaluation
from uav_sim.evaluation.seeds import Seeds
from uav_sim.evaluation.store import Variant, scores_in
from uav_sim.report.pages import PAGE_FILE
from uav_sim.suites.catalogue import SUITES
from uav_sim.suites.choosing import choose, default_controller, is_in_a_city
from uav_sim.suites.controllers import checked_names, choices_of, scenario_of
from uav_sim.support.output import (
    RESUME_ADVICE,
    SETTINGS_FILE,
    check_free,
    new_folder,
    write_settings,
)
from uav_sim.workers.choosing import cluster_if_asked


def main(options: Namespace) -> int:
    """Fly the evaluation, write its folder, and return the exit status."""
    if not options.resume:
        check_free(options.out)
    engine = choose_engine(options.engine)
    if engine == "ros" and (options.workers or options.scheduler):
        raise InputError("a cluster flies on the direct engine, so --engine ros cannot be used")
    overrides = Overrides(options.config, options.set)
    base, cases = choose(options.suite, options.city, options.case, overrides, options.preset)
    names = options.controller or [default_controller(options.suite)]
    choices = choices_of(names, options.parameters)
    controllers = checked_names(choices, base, scenario_of(options.suite))
    shields = (False,) if options.no_shield else (False, True)
    evaluation = Evaluation(
        base.but(engine=engine),
        [replace(case, episodes=options.episodes or case.episodes) for case in cases],
        [Variant(controller, shield) for controller in controllers for shield in shields],
        options.seeds[0] if options.seeds else options.seed or 0,
        options.split,
        seeds=Seeds.of(controllers, options.seeds),
    )
    compile_if_new()
    left_out = evaluation.drop_impossible_cases()
    title, reasons = base.spec.title, left_out
    if is_in_a_city(options.suite):
        city = options.city or DEFAULT_CITY
        title, reasons = f"{title} in {Path(city).name}", [f"{city}: {own}" for own in left_out]
    if not evaluation.cases:
        raise InputError(*reasons)
    for reason in reasons:
        print(f"uav: {reason}. The case is left out.", file=sys.stderr)
    _fly_and_report(evaluation, options, title, left_out)
    return 0


def _fly_and_report(
    evaluation: Evaluation, options: Namespace, title: str, left_out: list[str]
) -> None:
    request, name = request_of(evaluation, options.record), evaluation.base.spec.title
    resumed = folder_to_resume(options.out, request) if options.resume else None
    with ExitStack() as stack:
        with cluster_if_asked(options.workers, options.scheduler) as cluster:
            folder = resumed or new_folder(options.out, name)
            rescue = " 'uav report' can rescue a bag that was cut short." * options.record
            stack.enter_context(Writing(folder, RESUME_ADVICE + rescue))
            scores = stack.enter_context(
                scores_in(folder, evaluation.keys, request, evaluation.seeds)
            )
            write_settings(folder, evaluation.base.settings, evaluation.seed)
            evaluation.bags = folder / "bags" if options.record else None
            print(
                f"Flying {evaluation.episodes_left(scores):,} episodes of {name}, each in "
                f"every variant, into {folder}. After a stop, --resume carries on.",
                flush=True,
            )
            evaluation.run(scores, cluster)
        command = _episode_command(options, folder)
        write_evaluation(folder, title, evaluation, scores, command, left_out)
        print(summary(scores))
    print(f"Report: {folder / PAGE_FILE}")


def _episode_command(options: Namespace, folder: Path) -> EpisodeCommand:
    """Return a function that gives the `uav episode` command for one of these episodes."""
    suite = options.suite if options.suite in SUITES else str(Path(options.suite).resolve())
    program, shared = os.environ.get("UAV_COMMAND", "uav"), []  # a checkout's script sets it
    if options.city:
        is_bundled = options.city in BUNDLED
        shared += ["--city", options.city if is_bundled else str(Path(options.city).resolve())]
    if options.preset:
        shared += ["--preset", options.preset]
    if options.split != "test":
        shared += ["--split", options.split]
    if options.config or options.set:
        shared += ["--config", str((folder / SETTINGS_FILE).resolve())]

    def command(case: str, number: int, variant: Variant, task_seed: int | None) -> str:
        name = from_any_folder(variant.controller)
        controller = ["--controller", name, *([] if variant.shield else ["--no-shield"])]
        seed = options.seed if task_seed is None else task_seed
        words = [*controller, *(["--seed", str(seed)] if seed else []), *shared]
        return shlex.join([program, "episode", suite, case, str(number), *words])

    return command
