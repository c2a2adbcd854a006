"""The fixture of the cases that run one row of a suite on a device."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pytest

from rlconform.core.verdict import Judgement, not_run
from rlconform.libraries.interface import Rows
from rlconform.plugin.options import RUN
from rlconform.probe.protocol import SIMULATED
from rlconform.questions.devices import ALWAYS_SIMULATED, as_on_the_cpu
from rlconform.questions.learning.jobs import require_nightly
from rlconform.target.pool import ProbePool


@dataclass(frozen=True)
class DeviceJudge:
    probes: ProbePool
    rows: Rows
    nightly: bool

    def leave_to_nightly(self, algorithm: str, device: str, is_slow: bool = False) -> None:
        """Ends a case on the simulated device that belongs to the nightly run."""
        in_every_run = device != SIMULATED or (algorithm in ALWAYS_SIMULATED and not is_slow)
        require_nightly(self.nightly or in_every_run)

    def first_row(self, argument: str, algorithm: str) -> Any:
        for case, row in self.rows[argument].items():
            if case.partition("-")[0] == algorithm:
                return row
        raise not_run(algorithm, "this suite has no row for the algorithm")

    def judge(
        self, algorithm: str, device: str, judge: Callable[[str], Judgement], is_slow: bool = False
    ) -> Judgement:
        self.leave_to_nightly(algorithm, device, is_slow)
        return as_on_the_cpu(self.probes.facts, algorithm, device, judge)


@pytest.fixture
def device_judge(pytestconfig: pytest.Config, probes: ProbePool) -> DeviceJudge:
    return DeviceJudge(probes, pytestconfig.stash[RUN].rows, pytestconfig.option.rl_nightly)
