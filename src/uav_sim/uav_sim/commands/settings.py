"""`uav settings`: list every setting."""

from argparse import Namespace
from typing import Any

from tabulate import tabulate

from uav_core.settings import Settings
from uav_core.settings.fields import scaling_of
from uav_core.settings.flight import Ablation


def main(_: Namespace) -> int:
    """Print the reference of all settings, and return the exit status."""
    print(reference())
    return 0


def reference() -> str:
    """Return every setting's default, range and meaning, in Markdown."""
    parts, defaults = [], Settings().as_written()
    for name, section in Settings():
        rows = [
            [
                f"`{name}.{key}`",
                _text(defaults[f"{name}.{key}"]) + ", scaled" * bool(scaling_of(field)),
                _range(field),
                field.description,
            ]
            for key, field in type(section).model_fields.items()
        ]
        table = tabulate(
            rows, ["Setting", "Default", "Range", "Meaning"], "github", disable_numparse=True
        )
        parts.append("\n\n".join(filter(None, [f"## {name}", type(section).__doc__, table])))
    return "\n\n".join(parts)


def _text(value: bool | float | str) -> str:
    return str(value).lower() if isinstance(value, bool | str) else f"{value:,.12g}"


def _range(field: Any) -> str:
    if field.annotation is Ablation:
        return ", ".join(Ablation.__members__).lower()
    return f"{field.metadata[0].ge:,} to {field.metadata[1].le:,}" if field.metadata else ""
