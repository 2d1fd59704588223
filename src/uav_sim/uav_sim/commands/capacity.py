"""`uav capacity`: find the highest demand that keeps a stated delay."""

from argparse import Namespace
from dataclasses import replace

from uav_core.plugins.loader import BUILT_IN, load_controller
from uav_core.scenario.loading import load_service
from uav_core.scenario.overrides import Overrides
from uav_core.support import interrupts
from uav_core.support.errors import InputError
from uav_sim.capacity.report import document, headline, row_of, row_words, write_study
from uav_sim.capacity.search import Rate, search
from uav_sim.capacity.trials import Study
from uav_sim.commands.run import chosen_controller
from uav_sim.commands.warm_up import compile_if_new
from uav_sim.engine.direct import NEEDS_ROS
from uav_sim.report.pages import PAGE_FILE
from uav_sim.support.output import check_free, new_folder, write_settings
from uav_sim.workers.choosing import cluster_if_asked
from uav_sim.workers.cores import on_cores
from uav_sim.workers.transfer import pickled_controller


def main(options: Namespace) -> int:
    """Search, write the folder, and return 0 if some demand is carried, and 1 if none is."""
    check_free(options.out)
    study = _study(options)
    compile_if_new()
    spec = study.mission.spec
    seeds = range(spec.episodes[0].seed, spec.episodes[0].seed + options.seeds)

    def show(rate: Rate) -> None:
        print(row_words(row_of(rate, study.limit_s)), flush=True)

    print(f"Searching for the capacity of {spec.title}, with {len(seeds)} seeds", flush=True)
    with cluster_if_asked(options.workers, options.scheduler) as cluster:
        if cluster and spec.controller not in BUILT_IN:
            sent = pickled_controller(spec.controller, load_controller(spec.controller))
            study = replace(study, controller=sent)
        workers = cluster(study) if cluster else on_cores(len(seeds), study)
        with interrupts.deferred(), workers as pool:
            result = document(study, search(study, pool, seeds, show), seeds)
    folder = new_folder(options.out, f"{spec.title}_capacity")
    write_settings(folder, spec.settings, seeds[0])
    write_study(folder, spec.title, result)
    print(*headline(result), f"Report: {folder / PAGE_FILE}", sep="\n")
    return 0 if result["capacity_per_hour"] else 1


def _study(options: Namespace) -> Study:
    overrides = Overrides(options.config, options.set)
    mission, service = load_service(options.scenario, overrides, options.seed)
    if not service.demands:
        raise InputError(
            f"{options.scenario}: it has no demand to raise. Add one, as in "
            "demand: {per_hour: 60, from: [hub], to: drops.geojson}"
        )
    if mission.settings.bridge.enabled:
        raise InputError(NEEDS_ROS)
    controller = chosen_controller(options, mission, options.scenario)
    return Study(mission.but(controller=controller), service, options.delay_s)
