"""The fixes that rlconform offers give a model that reads every leaf rightly, and trains."""

from rlconform.checks.models import check_model
from rlconform.core.verdict import conclude
from rlconform.libraries import jobs
from rlconform.libraries.seam import recipe

SPACES = jobs.spaces()


def test_remedied_model(lab, model_remedy):
    name, space = model_remedy["algorithm"], SPACES[model_remedy["space"]]
    job = jobs.model(recipe(lab.target, name, **model_remedy["changes"]), space)
    conclude(check_model(name, lab.run(job)))
