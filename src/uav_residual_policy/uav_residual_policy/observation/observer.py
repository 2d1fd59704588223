"""From the perceived fleet to the observations of the UAVs that are near a conflict."""

import numpy as np

from uav_core.arrays import Floats, Ints, Records
from uav_core.columns import has_right_of_way
from uav_core.kernels import kernel
from uav_core.neighbours import Neighbours
from uav_core.perception import Perception
from uav_core.settings import Settings
from uav_core.space import Space, as_met_by
from uav_core.vectors import vec
from uav_residual_policy.observation.body import heading_of
from uav_residual_policy.observation.layout import (
    MOST_THREATS,
    OWN,
    OWN_WIDTH,
    THREAT,
    THREAT_WIDTH,
    Observations,
    Senses,
)
from uav_residual_policy.observation.own import fill_own
from uav_residual_policy.observation.threats import fill_claims, fill_threat, rank_threats
from uav_residual_policy.observation.walls import fill_walls

_OFF_ROUTE = 0.5  # hard separations; after a dodge, the policy also flies the way back
_NOBODY = Observations(
    np.empty(0, np.int64),
    np.empty((0, OWN_WIDTH), np.float32),
    np.empty((0, MOST_THREATS, THREAT_WIDTH), np.float32),
    np.empty(0, np.int64),
)


def observe(seen: Perception, senses: Senses) -> Observations:
    """The rows' routes must be loaded, and their commands must hold the tracker's part."""
    fleet, size = seen.fleet, len(seen.rows)
    settings = seen.mission.packed_settings
    indices, counts = np.empty((2, size), np.int64)
    threat_rows, ranks = np.empty((size, MOST_THREATS), np.int64), np.empty(MOST_THREATS)
    active = _choose(
        seen.uavs,
        fleet.commands,
        seen.rows,
        seen.neighbours,
        settings,
        senses.always,
        indices,
        counts,
        threat_rows,
        ranks,
    )
    if not active:
        return _NOBODY
    own = np.zeros((active, OWN_WIDTH), np.float32)
    threats = np.zeros((active, MOST_THREATS, THREAT_WIDTH), np.float32)
    _fill(
        seen.uavs,
        fleet.commands,
        seen.rows[indices[:active]],
        threat_rows,
        counts,
        fleet.routes.waypoints,
        seen.mission.space,
        settings,
        senses.walls,
        senses.claims,
        own.view(OWN).reshape(active),
        threats.view(THREAT).reshape(active, MOST_THREATS),
    )
    return Observations(indices[:active], own, threats, counts[:active])


@kernel
def _choose(
    uavs: Records,
    commands: Records,
    rows: Ints,
    neighbours: Neighbours,
    settings: Settings,
    always: bool,
    indices: Ints,
    counts: Ints,
    threat_rows: Ints,
    ranks: Floats,
) -> int:
    active = 0
    for index, row in enumerate(rows):
        if has_right_of_way(uavs[row], settings) and not always:
            continue
        others = neighbours.rows[neighbours.starts[index] : neighbours.starts[index + 1]]
        course_mps = vec(commands[row].course_mps)
        count = rank_threats(uavs, row, course_mps, others, settings, threat_rows[active], ranks)
        if count or always or commands[row].deviation_m > _OFF_ROUTE * settings.separation.hard_m:
            indices[active], counts[active] = index, count
            active += 1
    return active


@kernel
def _fill(
    uavs: Records,
    commands: Records,
    rows: Ints,
    threat_rows: Ints,
    counts: Ints,
    waypoints: Floats,
    space: Space,
    settings: Settings,
    sees_walls: bool,
    sees_claims: bool,
    own: Records,
    threats: Records,
) -> None:
    for index, row in enumerate(rows):
        uav, command = uavs[row], commands[row]
        heading = heading_of(command)
        fill_own(uav, command, heading, waypoints, settings, own[index])
        if sees_walls:
            fill_walls(uav, heading, as_met_by(space, uav), settings, own[index])
        for place in range(counts[index]):
            other, threat = uavs[threat_rows[index, place]], threats[index, place]
            fill_threat(uav, vec(command.course_mps), heading, other, settings, threat)
            if sees_claims:
                fill_claims(uav, heading, other, settings, threat)
