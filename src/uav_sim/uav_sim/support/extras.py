"""The message for an optional extra that is not installed."""

import importlib.util
import shlex
import sys

_CPU_TORCH = "torch --index-url https://download.pytorch.org/whl/cpu"


def missing_extra(extra: str, *modules: str) -> str:
    """Return advice on installing an extra if any of its modules is missing, or else ""."""
    if not (missing := [name for name in modules if not importlib.util.find_spec(name)]):
        return ""
    install = shlex.join([sys.executable, "-m", "pip", "install"])
    advice = (
        f"this needs the extra '{extra}' ({', '.join(missing)}). "
        f"In a clone, run: {install} '.[{extra}]'"
    )
    if "torch" in missing and sys.platform == "linux":
        advice += (
            "\nThat downloads about 3 GB, with CUDA. Without an NVIDIA GPU, 200 MB will do if you "
            f"first run: {install} {_CPU_TORCH}"
        )
    return advice
