"""The layers of the actor and the critic, for the network in flight and the one in training."""

from uav_residual_policy.observation.layout import OWN_INPUTS, THREAT_WIDTH


def layer_sizes(threat_width: int, trunk_width: int) -> dict[str, tuple[int, int]]:
    """Return each layer's inputs and outputs."""
    return {
        "context": (OWN_INPUTS, threat_width),
        "threat_in": (THREAT_WIDTH, threat_width),
        "threat_out": (threat_width, threat_width),
        "pushes": (threat_width, 2),
        "trunk_in": (OWN_INPUTS + threat_width, trunk_width),
        "trunk_out": (trunk_width, trunk_width),
        "head": (trunk_width, 4),
    }
