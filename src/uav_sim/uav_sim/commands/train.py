"""`uav train`."""

from argparse import Namespace
from pathlib import Path

from uav_core.errors import InputError
from uav_marl.algorithms import RECIPES
from uav_sim.extras import missing_extra
from uav_sim.output import check_free, new_folder, write_settings
from uav_sim.training.plan import PLAN_FILE, new_plan, resumed_plan


def main(options: Namespace) -> int:
    if problem := missing_extra("train", "torch", "tensorboard", "threadpoolctl"):
        raise InputError(problem)
    folder = _to_resume(options) if options.resume else None
    if not folder:
        check_free(options.out)
    plan = resumed_plan(options, folder) if folder else new_plan(options)

    # Importing torch takes seconds.
    from uav_sim.training.fleets import FleetRun
    from uav_sim.training.running import Run

    run = FleetRun(plan) if plan.algorithm in RECIPES else Run(plan, folder)
    folder = folder or new_folder(options.out, plan.algorithm)
    write_settings(folder, plan.settings, plan.seed)
    plan.save(folder)
    print(f"Training into {folder}. After a stop, --resume carries on.", flush=True)
    run.train(folder)
    return 0


def _to_resume(options: Namespace) -> Path:
    """Return --out, or else the latest training of this algorithm under runs/."""
    if options.out:
        plans = list(options.out.glob(PLAN_FILE))
    else:
        plans = sorted(Path("runs").glob(f"*_{options.algorithm}*/{PLAN_FILE}"))
    if not plans:
        raise InputError(f"{options.out or 'runs'}: it holds no training to resume")
    return plans[-1].parent
