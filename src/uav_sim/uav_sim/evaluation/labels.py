"""Short names of controllers and headings of metrics, for charts and for tables in a paper."""

from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath

from uav_core.plugins.names import split_name
from uav_sim.analysis.statistics import METRICS, Metric
from uav_sim.evaluation.seeds import Seeds

# As the means over episodes are headed, where a single episode's figure would be mistaken for them.
MEANS = METRICS | {
    "min_separation_m": Metric("Mean least separation (m)", "amount", "each episode's, averaged"),
    "min_intruder_m": Metric("Mean nearest intruder (m)", "amount", "each episode's, averaged"),
}


def short_names(controllers: Iterable[str]) -> dict[str, str]:
    """Return each controller's name without its folders and suffix, unless two would be alike."""
    bare = {name: split_name(name)[0] for name in controllers}
    short = {own: _shortened(own) for own in bare.values()}
    counts = Counter(short.values())
    return {
        name: short[own] + name.removeprefix(own) if counts[short[own]] == 1 else name
        for name, own in bare.items()
    }


def _shortened(name: str) -> str:
    last = PurePath(name).name.rpartition(":")[2]
    return last.removesuffix(".py").removesuffix(".safetensors") or name


def intervals_in_words(seeds: Seeds, controllers: Iterable[str]) -> list[str]:
    """Return a sentence for each thing that some controllers' intervals are across."""
    alike: dict[str, dict[str, None]] = {}
    for name, short in short_names(split_name(own)[0] for own in controllers).items():
        alike.setdefault(seeds.in_words(name), {})[short] = None
    return [
        f"95% intervals across {words}{': ' + ', '.join(names) if len(alike) > 1 else ''}."
        for words, names in alike.items()
    ]
