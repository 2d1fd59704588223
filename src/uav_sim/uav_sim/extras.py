"""Naming an optional part that is not installed."""

import importlib.util
import shlex
import sys


def missing_extra(extra: str, *modules: str) -> str:
    """Return what to tell a user who lacks any of an extra's modules, or nothing."""
    missing = ", ".join(name for name in modules if not importlib.util.find_spec(name))
    command = shlex.join([sys.executable, "-m", "pip", "install", f".[{extra}]"])
    return missing and f"this needs the extra '{extra}' ({missing}). In a clone, run: {command}"
