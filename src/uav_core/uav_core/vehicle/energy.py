"""A multirotor's power, by the model of Rodrigues et al. (Patterns 3, 100569, 2022).

They fitted P = b1 m^1.5 / sqrt(rho) + b0 to each phase of 188 flights of a DJI Matrice 100.
"""

import math

import numpy as np

from uav_core.arrays import Record
from uav_core.numeric.kernels import kernel
from uav_core.vehicle.types import Airframe

SECONDS_AN_HOUR = 3600.0
SEA_LEVEL_KG_M3 = 1.225
POWER = np.dtype([("climb_w", "f8"), ("cruise_w", "f8"), ("descent_w", "f8")])

_FITTED = ((80.4, 13.8), (68.9, 16.8), (71.5, -24.3))  # b1 and b0, in the order of POWER
_CLIMB_MPS, _DESCENT_MPS = 2.5, 2.0  # in those flights


def air_density_kg_m3(amsl_m: float) -> float:
    """Return the density of the standard atmosphere at a height above sea level."""
    return float(SEA_LEVEL_KG_M3 * (1.0 - 2.25577e-5 * amsl_m) ** 4.2559)


def phase_power_w(airframe: Airframe, payload_kg: float, density_kg_m3: float) -> Record:
    """Return a vehicle's POWER. The model is scaled to the type's own `cruise_w`, if it has one."""
    if not (mass_kg := airframe.mass_kg):
        return np.zeros(1, POWER)[0]
    power_w = _fitted_w(mass_kg + payload_kg, density_kg_m3)
    factor = airframe.cruise_w / _fitted_w(mass_kg, SEA_LEVEL_KG_M3)[1] if airframe.cruise_w else 1
    return np.array([tuple(factor * own_w for own_w in power_w)], POWER)[0]


def _fitted_w(mass_kg: float, density_kg_m3: float) -> list[float]:
    induced = mass_kg**1.5 / math.sqrt(density_kg_m3)
    # Far below the fitted mass, the descent's constant would make its power negative.
    return [max(b1 * induced + b0, 0.5 * b1 * induced) for b1, b0 in _FITTED]


@kernel
def power_w(power: Record, climb_mps: float) -> float:
    """Return the power at a vertical speed. A faster climb than the fitted one costs more."""
    if climb_mps >= 0.0:
        return power.cruise_w + (power.climb_w - power.cruise_w) * climb_mps / _CLIMB_MPS
    return power.cruise_w + (power.descent_w - power.cruise_w) * min(-climb_mps / _DESCENT_MPS, 1.0)
