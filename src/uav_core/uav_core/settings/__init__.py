"""Every gain, weight and limit: its default, its range and its meaning."""

from collections.abc import Mapping
from functools import cache, cached_property
from typing import Any, Self, cast

import numpy as np
from pydantic import BaseModel, model_validator

from uav_core.settings.flight import (
    Ablation,
    ActualSettings,
    AirspaceSettings,
    BridgeSettings,
    ColumnSettings,
    CoordinationSettings,
    DepartureSettings,
    DisturbanceSettings,
    DiversionSettings,
    EnergySettings,
    EvasionSettings,
    OrcaSettings,
    PlannerSettings,
    ResidualSettings,
    SeparationSettings,
    ShieldSettings,
    TeacherSettings,
    TrackerSettings,
    VehicleSettings,
    WindSettings,
    WorldSettings,
)
from uav_core.settings.learning import (
    BarrierSettings,
    FieldSettings,
    MarlSettings,
    RewardSettings,
    TrainingSettings,
)
from uav_core.settings.sizing import sized
from uav_core.support.model import Model


class Steering(Model):
    """The tracker's effective gain and time constants, worked out once and not at each step."""

    gain: float  # Kd; with long steps a higher one would overshoot
    lag_s: float
    look_ahead_s: float


class Settings(Model):
    """All settings of a run, in sections. They are validated, and cannot be changed in place."""

    world: WorldSettings = WorldSettings()
    airspace: AirspaceSettings = AirspaceSettings()
    vehicle: VehicleSettings = VehicleSettings()
    separation: SeparationSettings = SeparationSettings()
    wind: WindSettings = WindSettings()
    energy: EnergySettings = EnergySettings()
    disturbance: DisturbanceSettings = DisturbanceSettings()
    actual: ActualSettings = ActualSettings()
    evasion: EvasionSettings = EvasionSettings()
    diversion: DiversionSettings = DiversionSettings()
    departures: DepartureSettings = DepartureSettings()
    bridge: BridgeSettings = BridgeSettings()
    column: ColumnSettings = ColumnSettings()
    planner: PlannerSettings = PlannerSettings()
    tracker: TrackerSettings = TrackerSettings()
    coordination: CoordinationSettings = CoordinationSettings()
    residual: ResidualSettings = ResidualSettings()
    teacher: TeacherSettings = TeacherSettings()
    orca: OrcaSettings = OrcaSettings()
    shield: ShieldSettings = ShieldSettings()
    reward: RewardSettings = RewardSettings()
    training: TrainingSettings = TrainingSettings()
    field: FieldSettings = FieldSettings()
    barrier: BarrierSettings = BarrierSettings()
    marl: MarlSettings = MarlSettings()

    @model_validator(mode="before")
    @classmethod
    def _sized(cls, given: Any) -> Any:
        sections: Any = {name: field.annotation for name, field in cls.model_fields.items()}
        return sized(given, sections) if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _shield_clears_walls(self) -> Self:
        if self.shield.wall_margin_m <= self.separation.wall_m:
            raise ValueError("shield.wall_margin_m must be above separation.wall_m")
        return self

    @property
    def steering(self) -> Steering:
        """The damping gain, lag and look-ahead that follow from `tracker` and the step."""
        gains, step_s = self.tracker, self.world.step_s
        gain = min(gains.damping_gain, 1.0 / step_s)
        look_ahead_s = max(gains.damping_gain / gains.position_gain, 2.0 * step_s)
        return Steering(gain=gain, lag_s=1.0 / gain, look_ahead_s=look_ahead_s)

    @property
    def push_mps2(self) -> float:
        """The bound on the air's push, from `disturbance.wind_accel_mps2` and the gusts."""
        return self.disturbance.wind_accel_mps2 + self.wind.drag_per_s * self.wind.gust_mps

    def flat(self) -> dict[str, Any]:
        """Return every value under its dotted name, such as `vehicle.max_speed_mps`."""
        return {f"{name}.{key}": value for name, section in self for key, value in section}

    def as_written(self) -> dict[str, bool | float | str]:
        """As `flat`, with each value as a user would write it: a choice by name, None as auto."""
        values = ((name, *pair) for name, own in self.model_dump().items() for pair in own.items())
        return {f"{name}.{key}": "auto" if value is None else value for name, key, value in values}

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """Return a checked copy with the given dotted names changed."""
        sections = self.model_dump()
        for dotted, value in changes.items():
            section, key = dotted.split(".")
            sections[section][key] = value
        return Settings.model_validate(sections)

    def packed(self) -> "Settings":
        """Return the values as one NumPy record, which kernels read by the same names."""
        return cast("Settings", np.array([_packed_values(self)], dtype=_PACKED)[0])


@cache
def _packed_types(model: type[BaseModel]) -> dict[str, Any]:
    """Return the types of a model's fields, and of its properties, which kernels read too."""
    kinds: dict[str, Any] = {name: field.annotation for name, field in model.model_fields.items()}
    derived = {name: own.fget for name, own in vars(model).items() if isinstance(own, property)}
    kinds |= {name: getter.__annotations__["return"] for name, getter in derived.items()}
    return {name: {float | None: float, Ablation: int}.get(k, k) for name, k in kinds.items()}


def _packed_values(model: BaseModel) -> tuple[Any, ...]:
    values = (getattr(model, name) for name in _packed_types(type(model)))
    return tuple(_packed_values(own) if isinstance(own, BaseModel) else own for own in values)


def _record_type(model: type[BaseModel]) -> np.dtype[Any]:
    kinds = _packed_types(model).items()
    return np.dtype([(n, _record_type(k) if issubclass(k, Model) else k) for n, k in kinds], True)


class _Packed(np.void):  # type: ignore[misc]
    @cached_property
    def data(self) -> Any:
        """The record's bytes, for numba. NumPy's own describes every field, 9 µs a call."""
        return self.tobytes()


_PACKED = np.dtype((_Packed, _record_type(Settings)))
