"""A project's algorithms, restored in a new process, are what they were when they were saved."""

import pytest

from rlconform.checks.checkpoints import QUESTIONS
from rlconform.core.verdict import conclude
from rlconform.libraries.seam import library_of
from rlconform.project.trainings import training_recipe


@pytest.mark.parametrize("question", QUESTIONS)
def test_training_restore_keeps(traveller, project_training, question):
    plan = training_recipe(traveller.lab, project_training)
    way = library_of(plan["algorithm"]).usual_way(traveller.lab.target)
    conclude(traveller.keeps(project_training.name, plan, way, question))
