"""The base of all checked data."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """Checked, unchangeable data that refuses unknown keys and NaN."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True
    )
