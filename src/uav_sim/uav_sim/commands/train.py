"""`uav train`: train an avoidance policy, with one seed or several."""

from argparse import Namespace
from pathlib import Path

from uav_core.plugins.trainings import SEED_PREFIX
from uav_core.support.disk import Writing
from uav_core.support.errors import InputError
from uav_sim.commands.warm_up import compile_if_new
from uav_sim.support.extras import missing_extra
from uav_sim.support.output import RESUME_ADVICE, RUNS, check_free, new_folder, write_settings
from uav_sim.training.plan import PLAN_FILE, TrainingPlan, new_plan, resumed_plan
from uav_sim.workers.choosing import cluster_if_asked


def main(options: Namespace) -> int:
    """Start or resume a training, and return the exit status."""
    if problem := missing_extra("train", "torch", "tensorboard", "threadpoolctl"):
        raise InputError(problem)
    folder = _to_resume(options) if options.resume else None
    plans = _resumed_plans(options, folder) if folder else _new_plans(options)
    compile_if_new()

    # Importing torch takes seconds.
    from uav_sim.training.report import print_places
    from uav_sim.training.residual import read_inputs
    from uav_sim.training.seeds import Trainer, keep_the_best, train_seeds

    name, first = next(iter(plans.items()))
    inputs = read_inputs(first, folder and folder / name)
    with (
        Writing(folder or options.out or RUNS, RESUME_ADVICE),
        cluster_if_asked(options.workers, options.scheduler) as cluster,
    ):
        folder = folder or new_folder(options.out, first.algorithm)
        placed = {folder / name: plan for name, plan in plans.items()}
        write_settings(folder, first.settings, first.seed)
        for own, plan in placed.items():
            own.mkdir(exist_ok=True)
            write_settings(own, plan.settings, plan.seed)
            plan.save(own)
        print(f"Training into {folder}. After a stop, --resume carries on.", flush=True)
        if folder in placed and not cluster:
            Trainer(inputs).train(first, folder)
            return 0
        train_seeds(placed, inputs, cluster)
    if folder in placed:
        print_places(folder)
    else:
        keep_the_best(folder, placed)
    return 0


def _new_plans(options: Namespace) -> dict[str, TrainingPlan]:
    """Return each plan under the name of its folder, which is empty for a lone one."""
    check_free(options.out)
    plan = new_plan(options)
    if not options.seeds:
        return {"": plan}
    return {f"{SEED_PREFIX}{n}": plan.model_copy(update={"seed": n}) for n in options.seeds}


def _plan_folders(folder: Path) -> list[Path]:
    files = [*folder.glob(PLAN_FILE)] or folder.glob(f"{SEED_PREFIX}*/{PLAN_FILE}")
    return [file.parent for file in files]


def _resumed_plans(options: Namespace, folder: Path) -> dict[str, TrainingPlan]:
    plans = {own: resumed_plan(options, own) for own in _plan_folders(folder)}
    seeds = sorted(plan.seed for plan in plans.values())
    if options.seeds and sorted(options.seeds) != seeds:
        raise InputError(f"{folder}: its training began with --seeds {','.join(map(str, seeds))}")
    by_seed = sorted(plans, key=lambda own: plans[own].seed)
    return {"" if own == folder else own.name: plans[own] for own in by_seed}


def _to_resume(options: Namespace) -> Path:
    """Return --out, or else the latest training of this algorithm under runs/."""
    folders = [options.out] if options.out else sorted(RUNS.glob(f"*_{options.algorithm}*"))
    if not (started := list(filter(_plan_folders, folders))):
        raise InputError(f"{options.out or RUNS}: it holds no training to resume")
    return started[-1]
