"""The fixes that rlconform offers give a model that reads every leaf rightly, and trains."""

from rlconform.core.verdict import conclude
from rlconform.libraries.interface import recipe
from rlconform.questions import jobs
from rlconform.questions.models.checks import check_model

SPACES = jobs.spaces()


def test_remedied_model(probes, model_remedy):
    name, space = model_remedy["algorithm"], SPACES[model_remedy["space"]]
    job = jobs.model(recipe(probes.target, name, **model_remedy["changes"]), space)
    conclude(check_model(name, probes.run(job)))
