"""The residual-TD3 paper's own set-up: its tracker and cuboids, and none of our additions."""

from uav_tracker.ablations import Ablation

PRESETS: dict[str | None, dict[str, float]] = {
    "paper": {
        "tracker.ablation": Ablation.PAPER.value,
        "training.wall_features": 0,
        "training.claim_features": 0,
        "training.crowds": 0,
        "training.shielded_share": 0,
        "training.flat_share": 0,
        "training.hold_s": 0,
    }
}
