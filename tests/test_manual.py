"""The manual's commands and code, run as they are printed but on small budgets."""

import re
import shlex
import subprocess
import sys

import pytest
import shapely

from support import ROOT, uav
from uav_core.city.catalogue import load_city
from uav_marl.algorithms import RECIPES
from uav_sim.cli import build_parser

pytestmark = pytest.mark.slow

SMALL_TRAINING = ["demonstrations=3", "crowds=0", "validation_episodes=1", "round_episodes=2"]
# These need the checkout's set-up or the internet, or have tests of their own.
NOT_RUN = re.compile(
    r"\./uav (setup|test|benchmark|capacity|city import --|run examples/deliveries|run .*--live)"
)


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def write_osm(path):
    """Stand in for the user's own export."""
    nodes, ways = [], []
    for way, outline in enumerate(load_city("astana").outlines, start=1):
        first, corners = len(nodes) + 1, shapely.get_coordinates(outline.convex_hull)[:-1]
        nodes += [
            f'<node id="{first + k}" lon="{x}" lat="{y}"/>' for k, (x, y) in enumerate(corners)
        ]
        ring = "".join(f'<nd ref="{n}"/>' for n in [*range(first, len(nodes) + 1), first])
        ways.append(f'<way id="{way}">{ring}<tag k="building" v="yes"/></way>')
    path.write_text(f'<osm version="0.6">{"".join(nodes + ways)}</osm>')


def on_a_small_budget(words):
    if words[0] == "evaluate":
        # Training needs whole episodes to learn from.
        short = [] if "training" in words else ["--set", "world.max_steps=20"]
        one_case = {"schedule": ["--case=5"], "intruder": ["--case=street"]}.get(words[1], [])
        return [*words, "--episodes", "1", *short, *one_case]
    if words[0] == "train":
        budget = ["--minutes", "0.02"] if "--minutes" in words else ["--steps", "20"]
        if words[1] in RECIPES:
            return [*words, *budget, "--set=marl.validation_arenas=1"]
        return [
            *words,
            *budget,
            "--city=downtown",
            *(f"--set=training.{s}" for s in SMALL_TRAINING),
        ]
    return words


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    write_osm(tmp_path / "map.osm")
    (tmp_path / "climb.py").write_text(blocks("docs/controllers.md", "python")[0])
    return tmp_path


@pytest.mark.parametrize(
    "pages",
    [
        ["README.md", "docs/first-flight.md", "docs/settings.md", "docs/ros.md"],
        ["docs/cities.md", "docs/scenarios.md", "docs/evaluation.md", "docs/controllers.md"],
        ["docs/training.md", "docs/rewards.md"],
        ["docs/schedule.md", "docs/rush-hour.md", "docs/export.md"],
    ],
)
def test_the_commands(pages, folder):
    lines = [line for page in pages for block in blocks(page, "sh") for line in block.splitlines()]
    commands = dict.fromkeys(
        line.partition("#")[0].strip() for line in lines if line.startswith("./uav")
    )
    assert len(commands) >= 4
    for command in commands:
        words = shlex.split(command)[1:]
        if not NOT_RUN.match(command):
            done = uav(*on_a_small_budget(words), cwd=folder)
            assert done.returncode == int("--no-shield" in words), f"{command}\n{done.stderr}"
        elif words[0] in ("city", "run", "capacity"):
            build_parser().parse_args(words)


def test_the_commands_for_clusters_are_ones_that_the_program_takes():
    commands = [line for block in blocks("docs/cluster.md", "sh") for line in block.splitlines()]
    own = [shlex.split(line, comments=True)[1:] for line in commands if line.startswith("./uav")]
    assert {build_parser().parse_args(words).command for words in own} == {"evaluate", "train"}


def test_the_python_and_the_scenario(folder):
    (folder / "s.yaml").write_text(blocks("docs/scenarios.md", "yaml")[0], encoding="utf-8")
    (folder / "v.yaml").write_text(blocks("docs/vehicles.md", "yaml")[0], encoding="utf-8")
    flying = "assert all(api.fly(name).result['all_success'] for name in ('s.yaml', 'v.yaml'))"
    program = "\n".join([*blocks("docs/python.md", "python"), flying])
    subprocess.run([sys.executable, "-c", program], cwd=folder, check=True)
