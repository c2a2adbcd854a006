"""Each part of a project's observations reaches a layer that suits it, and the model trains."""

from rlconform.checks.models import check_model
from rlconform.core.verdict import conclude, not_run
from rlconform.libraries import jobs
from rlconform.project.trainings import spaces_of, training_recipe


def test_training_model(lab, project_training):
    plan = training_recipe(lab, project_training, for_models=True)
    if plan["offline"]:
        raise not_run(plan["algorithm"], "it learns from stored data, and samples with no model")
    spaces = spaces_of(lab, project_training.environment)
    job = jobs.model(plan | {"actions": spaces["actions"]}, spaces["space"])
    conclude(check_model(project_training.name, lab.run(job)))
