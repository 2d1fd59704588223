"""The layout of the observation. Any change to its order or meaning needs a new VERSION.

Vectors are in the body frame: along the course, to its right, and up. Lengths are in hard
separations and accelerations in the limit, which gives units of time and speed too.
"""

from typing import Any, NamedTuple

import numpy as np

from uav_core.arrays import Ints, Singles

VERSION = 1
MOST_THREATS = 8  # of any number of neighbours, the policy reads the most urgent
RAY_BEARINGS_RAD = np.radians([0, 15, -15, 45, -45, 90, -90, 180])

OWN = np.dtype(
    [
        ("velocity", "f4", 3),
        ("velocity_error", "f4", 3),  # to the tracker's reference
        ("reference_action", "f4", 3),
        ("course", "f4", 3),
        ("to_route", "f4", 3),
        ("route_near", "f4", 3),  # where the route leads, soon
        ("route_far", "f4", 3),
        ("goal_nearness", "f4"),
        ("floor_nearness", "f4"),
        ("ceiling_nearness", "f4"),
        ("climb_limits", "f4", 2),  # the least and greatest vertical action that levels off in time
        ("stalled", "f4"),
        ("constraint", "f4"),  # 1 in a group; else how late messages are, if the policy sees that
        # Walls, which the paper's observation lacks.
        ("ray_nearness", "f4", len(RAY_BEARINGS_RAD)),
        ("wall_direction", "f4", 3),  # scaled by its nearness
        ("wall_rise", "f4"),  # up to that wall's roof
        ("tip_wall_direction", "f4", 3),  # from where the UAV would stop
        ("claim_blocked", "f4"),
        # The course in the map frame. It turns actions between the frames, and is no input.
        ("heading", "f4", 2),
    ]
)

THREAT = np.dtype(
    [
        ("offset", "f4", 3),
        ("relative_velocity", "f4", 3),
        ("closing_speed", "f4"),
        ("nearness", "f4"),
        ("conflict_soonness", "f4"),  # of losing the hard separation
        ("approach_soonness", "f4"),  # of the closest approach
        ("miss_direction", "f4", 3),
        ("miss_nearness", "f4"),
        ("course_miss", "f4", 3),  # the same miss, if the UAV kept to its course
        ("priority", "f4"),
        ("cannot_yield", "f4"),
        # The two stopping segments, which the shield keeps apart.
        ("claim_direction", "f4", 3),
        ("claim_slack", "f4"),
        ("claim_slack_soon", "f4"),
    ]
)

OWN_WIDTH, THREAT_WIDTH = OWN.itemsize // 4, THREAT.itemsize // 4


def columns(record: np.dtype[Any], name: str) -> slice:
    """Return where a feature lies in its record's flat form."""
    fields: Any = record.fields
    kind, offset = fields[name]
    return slice(offset // 4, (offset + kind.itemsize) // 4)


OWN_INPUTS = columns(OWN, "heading").start


class FeatureSet(NamedTuple):
    """Which optional features a policy observes, and where it acts."""

    walls: bool = True
    claims: bool = True
    always: bool = False  # also away from conflict, for a policy that replaces the tracker
    threat_miss: float = 2.25  # a neighbour is a threat if it passes within so many separations
    lateness: bool = False


class Observations(NamedTuple):
    """The observations of the m UAVs that the policy acts for. The others fly the reference."""

    indices: Ints  # (m,), among the perceived rows
    own: Singles  # (m, OWN_WIDTH)
    threats: Singles  # (m, MOST_THREATS, THREAT_WIDTH), the most urgent first, then zeros
    counts: Ints  # (m,), of threats
