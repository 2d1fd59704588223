"""Finding the folder that --resume carries on, which must hold the very same evaluation."""

import hashlib
import os
from pathlib import Path
from typing import Any

from uav_core.plugins.loader import load_controller, weights_path
from uav_core.plugins.names import split_name
from uav_core.support.errors import InputError
from uav_sim.evaluation.runner import Evaluation
from uav_sim.evaluation.store import SCORES_FILE, stored_request
from uav_sim.support.output import RUNS
from uav_sim.workers.remote import code_digest
from uav_sim.workers.transfer import users_modules


def _digest(*contents: bytes) -> str:
    return hashlib.sha256(b"\0".join(contents)).hexdigest()


def _controller_digest(name: str) -> str:
    modules = users_modules(load_controller(name))
    weights = weights_path(split_name(name)[0])
    files = {str(weights), *(str(vars(module).get("__file__")) for module in modules)}
    return _digest(*sorted(Path(file).read_bytes() for file in files if os.path.isfile(file)))  # noqa: PTH113 - Path's raises on long names


def request_of(evaluation: Evaluation, is_recorded: bool) -> dict[str, Any]:
    """Return all that decides an evaluation's scores, under names that a message can use."""
    spec, variants = evaluation.base.spec, evaluation.variants
    controllers = list(dict.fromkeys(variant.controller for variant in variants))
    flown = dict.fromkeys(variant.controller for variant in evaluation.flown)
    return {
        "suite or scenario": _digest(
            spec.model_dump_json(include={"title", "episodes", "zones", "timed_zones"}).encode()
        ),
        "city": _digest(evaluation.base.city.geojson),
        "settings": _digest(spec.settings.model_dump_json().encode()),
        "--case": [case.name for case in evaluation.cases],
        "--episodes": sorted({case.episodes for case in evaluation.cases}),
        "--controller": controllers,  # with their parameters
        "controller files": list(map(_controller_digest, flown)),
        "--no-shield": not any(variant.shield for variant in variants),
        "--seed": evaluation.seed,
        "--seeds": list(evaluation.seeds.tasks),
        "--split": evaluation.split,
        "--engine": spec.engine,
        "--record": is_recorded,
        "version of the suite": code_digest(),
    }


def folder_to_resume(out: Path | None, request: dict[str, Any]) -> Path:
    """Return --out, or else the latest folder under runs/ with this request."""
    folders = [out] if out else sorted(file.parent for file in RUNS.glob(f"*/{SCORES_FILE}"))
    stored = {folder: own for folder in folders if (own := stored_request(folder))}
    if not stored:
        raise InputError(f"{out or RUNS}: it holds no evaluation to resume")
    if alike := [folder for folder, own in stored.items() if own == request]:
        return alike[-1]
    folder, own = stored.popitem()
    changed = ", ".join(name for name in request if own.get(name) != request[name])
    raise InputError(
        f"{folder}: its evaluation differs from this one in: {changed}. "
        "Give the same command again, with --resume."
    )
