import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """A folder with a team's code, and logs of theirs."""
    folder = tmp_path_factory.mktemp("team")
    shutil.copy(Path(__file__).parent.parent / "planted/sb3_team.py", folder)
    (folder / "logs").mkdir()
    for name in ("progress.csv", "0.monitor.csv"):
        (folder / "logs" / name).write_text("a week of training")
    return folder
