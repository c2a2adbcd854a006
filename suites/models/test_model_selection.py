"""Each part of an observation reaches a layer that suits it, and the model trains.

An image reaches a convolution with its channels on the channel axis. A Discrete arrives one-hot or
embedded. Changing any one leaf changes the output.
"""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.interface import recipe
from rlconform.questions import jobs
from rlconform.questions.models.checks import check_model
from rlconform.questions.models.spaces.build import has_image

SPACES = jobs.spaces()
#: An image that is flattened on request is no fault. But for an image in a container flattening is
#: all that RLlib offers, and one such space shows it.
TO_FLATTEN = [name for name, space in SPACES.items() if not has_image(space)]
TO_FLATTEN.append("dict_image_vector")


def examined(probes, name, space, flatten=False):
    plan = recipe(probes.target, name)
    train = space in plan.get("flattened_trains_on" if flatten else "trains_on", SPACES)
    facts = probes.run(jobs.model(plan, SPACES[space], flatten=flatten, train=train))
    return check_model(name, facts)


@pytest.mark.parametrize("space", SPACES)
def test_default_model(probes, any_online_algorithm, space):
    conclude(examined(probes, any_online_algorithm, space))


@pytest.mark.parametrize("space", TO_FLATTEN)
def test_flattened_model(probes, flattening_algorithm, space):
    """With the library's documented way to flatten observations."""
    conclude(examined(probes, flattening_algorithm, space, flatten=True))
