"""Each library is installed, and imports with what it says it needs."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.probe.protocol.exact import IMPORT_RLLIB
from rlconform.questions.exact.checks import check_imports
from rlconform.questions.learning.jobs import require_nightly
from rlconform.target.pool import Job


def test_library_is_installed(probes, missing_library):
    """A library that the target lacks has this one case in place of all its others."""
    probes.target.require(missing_library.PACKAGE)


@pytest.mark.library("rllib")
def test_rllib_imports_with_its_requirements(probes, pytestconfig):
    require_nightly(pytestconfig.option.rl_nightly)
    conclude(check_imports("RLlib", probes.run(Job(IMPORT_RLLIB, {}))))
