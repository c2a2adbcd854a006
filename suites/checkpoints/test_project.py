"""A project's algorithms, restored in a new process, are what they were when they were saved."""

import pytest

from rlconform.checks.checkpoints import QUESTIONS
from rlconform.core.verdict import conclude
from rlconform.libraries.seam import library_of
from rlconform.project.trainings import judged


@pytest.mark.parametrize("question", QUESTIONS)
def test_training_restore_keeps(traveller, project_training, question):
    def judge(plan):
        way = library_of(plan.recipe["algorithm"]).usual_way(traveller.lab.target)
        return traveller.keeps(project_training.name, plan.recipe, way, question)

    conclude(judged(traveller.lab, project_training, judge))
