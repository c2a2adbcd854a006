import runpy
from pathlib import Path

import pytest

_CORPUS = runpy.run_path(str(Path(__file__).with_name("corpus.py")))
#: The rest of the corpus belongs to the nightly run.
_QUICK = ("default_rng", "network before the seed")


@pytest.fixture
def script(tmp_path):
    return lambda **slots: _CORPUS["write_script"](tmp_path, slots)


def pytest_generate_tests(metafunc):
    rows = _CORPUS["CORPUS"]

    def marked(name, value):
        return pytest.param(value, id=name, marks=[] if name in _QUICK else [pytest.mark.slow])

    if "fault" in metafunc.fixturenames:
        metafunc.parametrize("fault", [marked(name, row[:2]) for name, row in rows.items()])
    if "repair" in metafunc.fixturenames:  # many faults have the same repair: the sound script
        distinct = {repr(row[2]): (name, row[2]) for name, row in reversed(rows.items())}
        metafunc.parametrize("repair", [marked(*pair) for pair in distinct.values()])
