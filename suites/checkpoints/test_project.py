"""A project's algorithms, restored in a new process, are what they were when they were saved."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.interface import library_of
from rlconform.project.trainings import judged
from rlconform.questions.checkpoints.checks import QUESTIONS
from rlconform.remedies.catalogue import RESTORING


@pytest.mark.parametrize("question", QUESTIONS)
def test_training_restore_keeps(checkpoint_judge, project_training, question):
    def judge(plan):
        if project_training.agent:
            return checkpoint_judge.keeps(project_training.name, plan.recipe, "restore", question)
        method = library_of(plan.recipe["algorithm"]).restore_method(checkpoint_judge.probes.target)
        return checkpoint_judge.keeps(project_training.name, plan.recipe, method, question)

    conclude(judged(checkpoint_judge.probes, project_training, judge, mends=RESTORING))
