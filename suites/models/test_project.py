"""Each model of a project's algorithm is sound, on the project's own environment.

It reads each part of the observation with a layer that suits it, acts as it trains, learns in every
layer, and keeps to its mask and its action space. A frozen policy does not move. On a device, it
trains with every tensor in its place.
"""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.setups import examine
from rlconform.project.trainings import judged, require_library, trains_on
from rlconform.questions.devices import ACCELERATORS
from rlconform.questions.models.checks import check_model
from rlconform.remedies.catalogue import ACTING


def test_training_model(probes, project_training):
    require_library(project_training, "models")

    def judge(plan):
        return check_model(project_training.name, examine(probes, plan, train=True))

    conclude(judged(probes, project_training, judge, examined=True, mends=ACTING))


@pytest.mark.parametrize("accelerator", ACCELERATORS)
def test_training_on_device(probes, project_algorithm, accelerator):
    conclude(trains_on(probes, project_algorithm, accelerator))
