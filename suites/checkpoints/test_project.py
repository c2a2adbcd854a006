"""A project's algorithms, restored in a new process, are what they were when they were saved."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.interface import library_of
from rlconform.project.trainings import judged
from rlconform.questions.checkpoints.checks import QUESTIONS


@pytest.mark.parametrize("question", QUESTIONS)
def test_training_restore_keeps(traveller, project_training, question):
    def judge(plan):
        library, target = library_of(plan.recipe["algorithm"]), traveller.lab.target
        unused = [r for r in library.repairs(target) if r.remedy not in project_training.functions]
        way = library.usual_way(target)
        return traveller.keeps(project_training.name, plan.recipe, way, question, unused)

    conclude(judged(traveller.lab, project_training, judge))
