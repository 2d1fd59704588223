"""What pip and rosdep are told."""

import re
import subprocess
import sys
import zipfile
from xml.etree import ElementTree

import pytest

from support import ROOT

PACKAGES = sorted(path.parent.name for path in ROOT.glob("src/*/setup.py"))
ROSDEP_NAMES = {"osmium": "pyosmium", "torch": "pytorch"}


def test_a_wheel_built_from_the_sdist_has_every_file_of_the_packages(tmp_path):
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(command, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    expected = {f"uav_core/messages/msg/{file.name}" for file in ROOT.glob("src/uav_msgs/msg/*")}
    for name in PACKAGES:
        files = (ROOT / "src" / name / name).rglob("*")
        kept = (file for file in files if file.is_file() and "__pycache__" not in file.parts)
        expected |= {file.relative_to(ROOT / "src" / name).as_posix() for file in kept}
    assert "uav_residual_policy/weights/td3.safetensors" in expected
    assert {
        name for name in zipfile.ZipFile(wheel).namelist() if "dist-info" not in name
    } == expected


@pytest.mark.parametrize("name", PACKAGES)
def test_package_xml_names_whatever_the_package_imports(name):
    folder = ROOT / "src" / name
    sources = "\n".join(file.read_text(encoding="utf-8") for file in folder.glob("*/**/*.py"))
    imported = set(re.findall(r"^ *(?:from (?=\S+ import)|import )(\w+)", sources, re.MULTILINE))
    manifest = (folder / "package.xml").read_text(encoding="utf-8")
    declared = {e.text for e in ElementTree.fromstring(manifest) if e.tag.endswith("depend")}
    named = {re.sub("^python3-|-pip$", "", key) for key in declared}
    named |= set(re.findall(r"\w+", " ".join(re.findall("<!--(.*?)-->", manifest))))
    needed = {ROSDEP_NAMES.get(module, module) for module in imported - sys.stdlib_module_names}
    assert needed - named == {name}
