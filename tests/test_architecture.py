"""The rules of docs/architecture.md that import-linter cannot see."""

import ast

from support import ROOT
from uav_core.airspace.obstacles import Space

SOURCES = {
    path.relative_to(ROOT).as_posix(): ast.parse(path.read_text(encoding="utf-8"))
    for path in ROOT.glob("src/uav_*/uav_*/**/*.py")
}


def places_where(is_wrong, sources=SOURCES):
    nodes = ((name, node) for name, tree in sources.items() for node in ast.walk(tree))
    return [f"{name}:{node.lineno}" for name, node in nodes if is_wrong(node)]


def orders_phases(node):
    if not isinstance(node, ast.Compare):
        return False
    is_order = any(isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for op in node.ops)
    sides = map(ast.unparse, [node.left, *node.comparators])
    return is_order and any(side.startswith("Phase.") for side in sides)


def reads_the_airspaces_arrays(node):
    if not isinstance(node, ast.Attribute) or node.attr not in Space._fields:
        return False
    return ast.unparse(node.value).lower().endswith("space")


def test_no_phase_is_compared_by_its_number():
    assert places_where(orders_phases, {"wrong": ast.parse("uav.phase >= Phase.ARRIVED")})
    assert places_where(orders_phases) == []


def test_only_clearance_looks_inside_the_airspace():
    files = {place.partition(":")[0] for place in places_where(reads_the_airspaces_arrays)}
    readers = ("clearance", "airspace/obstacles", "airspace/outlines")
    assert files == {f"src/uav_core/uav_core/{name}.py" for name in readers}


def public_names(body, prefix):
    for node in body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and not node.name.startswith("_"):
            yield f"{prefix}:{node.name}", node
            yield from public_names(node.body if isinstance(node, ast.ClassDef) else (), prefix)


def test_every_public_class_and_function_says_what_it_is():
    named = (pair for name, tree in SOURCES.items() for pair in public_names(tree.body, name))
    assert [name for name, node in named if not ast.get_docstring(node)] == []
