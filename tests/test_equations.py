"""docs/equations.md lists every equation of both papers, and its links lead to their tags."""

import ast
import re

import pytest

from support import ROOT

PAGE = ROOT / "docs/equations.md"
# By heading: the last equation's number, and the pattern of a tag up to its number.
PAPERS = {"Residual TD3": (45, r"(?<!APF )eq\. "), "APF-MADDPG": (12, r"APF eq\. ")}
LINK = re.compile(r"\[`([\w.]+)`\]\((\S+?\.py)\)")


def rows_of(paper):
    section = PAGE.read_text(encoding="utf-8").split(f"\n## {paper}\n")[1].split("\n## ")[0]
    return re.findall(r"^\| (\d+) \| .+ \| (.+) \|$", section, re.MULTILINE)


def docstring_of(name, link):
    node = ast.parse((PAGE.parent / link).read_text(encoding="utf-8"))
    for part in name.split("."):
        node = next((own for own in node.body if getattr(own, "name", None) == part), None)
        assert node, f"{link} has no {name}"
    return ast.get_docstring(node) or ""


@pytest.mark.parametrize("paper", PAPERS)
def test_every_equation_has_a_row(paper):
    last, _ = PAPERS[paper]
    assert [int(number) for number, _ in rows_of(paper)] == list(range(1, last + 1))


@pytest.mark.parametrize("paper", PAPERS)
def test_each_row_links_to_tagged_code_or_says_why_there_is_none(paper):
    _, tag = PAPERS[paper]
    for number, code in rows_of(paper):
        links = LINK.findall(code)
        assert links or code.startswith("None: "), f"row {number} names no code"
        for name, link in links:
            assert re.search(rf"{tag}{number}\b", docstring_of(name, link)), f"{name}: no {number}"


def test_every_function_that_the_page_links_to_exists():
    for name, link in LINK.findall(PAGE.read_text(encoding="utf-8")):
        assert docstring_of(name, link)
