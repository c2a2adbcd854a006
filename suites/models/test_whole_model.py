"""A model acts as it trains, learns in every layer, and keeps to its mask and its action space."""

from rlconform.core.verdict import conclude
from rlconform.libraries.interface import recipe
from rlconform.questions import jobs
from rlconform.questions.models.checks import check_model
from rlconform.questions.models.spaces.build import parse_space


def test_whole_model(probes, whole_model):
    name = whole_model["algorithm"]
    space = parse_space(whole_model.get("observes", "Box(-1, 1, (4,))"))
    plan = recipe(probes.target, name, **whole_model["changes"])
    job = jobs.whole_model(jobs.on_spaces(plan, space, parse_space(whole_model["acts"])))
    conclude(check_model(name, probes.run(job)))
