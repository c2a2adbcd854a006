"""Whatever a run does to a tree, and wherever it is cut short, the tree is afterwards as it was."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

_EXAMPLES, _QUICK_EXAMPLES = 250, 10


@pytest.mark.parametrize("rights", ["own rights", "ordinary user"])
@pytest.mark.parametrize("state", ["same disk", "other disk"])
@pytest.mark.parametrize("part", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2))])
def test_the_tree_is_as_it_was(tmp_path, request, ordinary_user, part, state, rights):
    """The slow parts come to 2,000 examples, each with a seed of its own."""
    if state == "other disk":
        request.getfixturevalue("state_on_other_disk")
    first = (4 * part + 2 * (state == "other disk") + (rights == "ordinary user")) * _EXAMPLES
    seeds = range(first, first + (_EXAMPLES if part else _QUICK_EXAMPLES))
    script = [sys.executable, Path(__file__).with_name("guard_example.py"), tmp_path]
    words = [*ordinary_user * (rights == "ordinary user"), *script, *map(str, seeds)]
    done = subprocess.run(words, capture_output=True, text=True, timeout=1200)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert int(done.stderr.split()[0]) > len(seeds) / 2, "most runs should change a file"
    assert not list(Path(os.environ["XDG_STATE_HOME"]).rglob("journal-*"))
