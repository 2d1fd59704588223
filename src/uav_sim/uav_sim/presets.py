"""The settings that come nearest to each paper's set-up."""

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

MARL_PRESETS: dict[str | None, dict[str, float]] = {
    "paper": {
        "marl.ego_centric": 0,
        "marl.repulsion_boost": 1,
        "marl.crash_boost": 1,
        "marl.plain_gain": 0,
        "marl.batch": 1024,
        "marl.replay": 50_000,
        "marl.actor_rate": 1e-4,
        "marl.critic_rate": 5e-4,
        "marl.cooling_updates": 10**9,
        "marl.discount": 0.95,
        "marl.extra_discs": 0,
    }
}
