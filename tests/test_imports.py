"""The rules of who may import what. import-linter and ruff's banned-api list hold the rest."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import grimp

from rlconform.core import paths

ROOT = Path(__file__).parent.parent
REMEDIES = [paths.PACKAGE / "__init__.py", *paths.REMEDIES.glob("*.py")]


def test_the_driver_imports_neither_torch_nor_ray():
    code = """
import importlib, pkgutil, re, sys, rlconform
for module in pkgutil.walk_packages(rlconform.__path__, "rlconform."):
    if not re.match(r"rlconform.(probe\\.|remedies\\.|__main__)", module.name):
        importlib.import_module(module.name)
print(sorted({"torch", "ray", "numpy", "gymnasium"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_the_probe_imports_nothing_of_the_driver():
    for folder in (ROOT / "src/rlconform/probe", ROOT / "fixtures"):
        for file in folder.rglob("*.py"):
            driver = r"^\s*(from|import) rlconform\b(?!\.remedies)"
            assert not re.search(driver, file.read_text(), re.M), file


def test_the_remedies_import_nothing_of_the_driver():
    code = "import sys, rlconform.remedies; print(*(m for m in sys.modules if 'rlconform.' in m))"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.split(".")[1] for name in loaded} == {"remedies"}


def test_there_is_no_import_cycle():
    """Imports inside functions count, and so do those that only a type checker follows."""
    graph = grimp.build_graph("rlconform", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "rlconform.probe.rllib.user_config" in imports["rlconform.probe.rllib.building"]
    graphlib.TopologicalSorter(imports).prepare()  # its error lists the modules of a cycle


def test_the_probe_starts_on_the_standard_library_alone():
    code = "import sys; sys.path.append(sys.argv[1]); import probe.runtime.server"
    subprocess.run([sys.executable, "-I", "-S", "-c", code, paths.PACKAGE], check=True)


def test_learning_checkpoints_and_the_registry_need_no_gym():
    """Our torch trainers run without it, and RLlib's registry reports that it is missing."""
    code = """
import sys
sys.path.append(sys.argv[1])
sys.modules.update(gym=None, gymnasium=None)
import probe.observe.checkpoints.standalone_policy, probe.rllib.library
from probe.observe.learning import actions, figures, settings, values
"""
    subprocess.run([sys.executable, "-c", code, paths.PACKAGE], check=True)


def test_the_probe_and_the_fixtures_parse_as_python_3_8():
    for file in [*paths.PROBE.rglob("*.py"), *paths.FIXTURES.rglob("*.py"), *REMEDIES]:
        assert ast.parse(file.read_text(), str(file), feature_version=(3, 8))


def test_the_top_level_holds_only_the_ways_in():
    loose = {file.name for file in paths.PACKAGE.iterdir() if file.is_file()}
    assert loose == {"__init__.py", "__main__.py", "api.py", "py.typed"}


def test_nothing_asks_for_rays_version():
    for file in [*paths.PACKAGE.rglob("*.py"), *paths.FIXTURES.rglob("*.py")]:
        assert "ray.__version__" not in file.read_text(), file
