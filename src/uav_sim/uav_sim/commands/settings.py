"""`uav settings`."""

from argparse import Namespace

from tabulate import tabulate

from uav_core.settings import Settings


def main(_: Namespace) -> int:
    print(reference())
    return 0


def reference() -> str:
    """Return every setting's default, range and meaning, in Markdown."""
    parts = []
    for name, section in Settings():
        rows = []
        for key, field in type(section).model_fields.items():
            low, high = field.metadata[0].ge, field.metadata[1].le
            span = f"{low:,} to {high:,}"
            default = "auto" if field.default is None else f"{field.default:,}"
            rows.append([f"`{name}.{key}`", default, span, field.description])
        table = tabulate(
            rows, ["Setting", "Default", "Range", "Meaning"], "github", disable_numparse=True
        )
        parts.append("\n\n".join(filter(None, [f"## {name}", type(section).__doc__, table])))
    return "\n\n".join(parts)
