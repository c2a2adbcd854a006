"""Makes remote env runners answer late during a restore, as those of a busy cluster do.

RLlib drops a call to a runner that has not yet answered the last one. On a quiet machine the
verdict would depend on who wins that race.
"""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from ..modules import runner_class

#: Longer than the time from the end of a build to the end of a restore.
_SECONDS = 1.5
#: The runners are late once this file is in the folder. Their class travels in the checkpoint.
RESTORING = "restoring"


def answer_late(config: Any, folder: Path) -> None:
    if not (config.get("enable_env_runner_and_connector_v2") and config.get("num_env_runners")):
        return
    if config.output and not config.env_runner_cls:  # RLlib then chooses a runner that records
        return
    usual = runner_class(config)

    def set_state(self: Any, state: Any) -> None:
        if self.worker_index and (folder / RESTORING).exists():
            time.sleep(_SECONDS)
        usual.set_state(self, state)

    config.env_runner_cls = type(usual.__name__, (usual,), {"set_state": set_state})
