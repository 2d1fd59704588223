"""One of RotorPy's quadrotors, with an autopilot that flies velocity setpoints. It has no ROS."""

from importlib import import_module
from typing import Any

import numpy as np
from rotorpy.vehicles.multirotor import Multirotor
from scipy.spatial.transform import Rotation

CONTROL_S = 0.01  # at half this rate, the Crazyflie's attitude loop rings
GRAVITY_MPS2 = np.array([0.0, 0.0, 9.81])
LAG_S = 0.25  # as bridge.lead_s assumes
DRAG_FILTER_S = 0.06  # at speed, drag and lift change quickly with the tilt


class Quadrotor:
    """A "hummingbird" or a "crazyflie", which begins in a hover. `state` is RotorPy's."""

    def __init__(self, airframe: str, start_m: Any) -> None:
        params = import_module(f"rotorpy.vehicles.{airframe}_params").quad_params
        self._mass_kg = params["mass"]
        hover = np.sqrt(self._mass_kg * GRAVITY_MPS2[2] / 4 / params["k_eta"])
        self.state = {key: np.zeros(3) for key in ("v", "w", "wind")}
        self.state |= {"x": np.array(start_m), "q": np.eye(4)[3], "rotor_speeds": np.full(4, hover)}
        self._model = Multirotor(params, self.state, control_abstraction="cmd_ctatt")
        self._drag_mps2 = np.zeros(3)

    def fly(self, wanted_mps: Any, duration_s: float) -> None:
        """Follow a velocity setpoint for some time."""
        periods = max(round(duration_s / CONTROL_S), 1)
        for _ in range(periods):
            self._control(wanted_mps, duration_s / periods)

    def _control(self, wanted_mps: Any, period_s: float) -> None:
        """Be the autopilot's velocity loop, for one of its periods."""
        velocity_mps, attitude = self.state["v"], Rotation.from_quat(self.state["q"])
        force_mps2 = GRAVITY_MPS2 + (wanted_mps - velocity_mps) / LAG_S - self._drag_mps2
        up = attitude.apply([0.0, 0.0, 1.0])
        thrust_mps2 = max(force_mps2 @ up, 0.0)
        # Only tilt: holding a heading as well would ask more of the rotors than they have.
        tilt = Rotation.align_vectors(force_mps2, up)[0]
        control = {"cmd_thrust": self._mass_kg * thrust_mps2, "cmd_q": (tilt * attitude).as_quat()}
        self.state = self._model.step(self.state, control, period_s)
        accel_mps2 = (self.state["v"] - velocity_mps) / period_s
        unexplained_mps2 = accel_mps2 + GRAVITY_MPS2 - thrust_mps2 * up
        self._drag_mps2 += (unexplained_mps2 - self._drag_mps2) * period_s / DRAG_FILTER_S
