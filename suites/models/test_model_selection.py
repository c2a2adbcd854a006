"""Each part of an observation reaches a layer that suits it, and the model trains.

An image reaches a convolution with its channels on the channel axis. A Discrete arrives one-hot or
embedded. Changing any one leaf changes the output.
"""

import pytest

from rlconform import jobs
from rlconform.checks.models import check_model
from rlconform.recipes import recipe
from rlconform.verdict import conclude

SPACES = jobs.spaces()
spaces = pytest.mark.parametrize("space", SPACES)


def examined(lab, name, space, flatten=False):
    plan = recipe(lab.target, name)
    train = space in plan.get(
        "flattened_trains_on" if flatten and plan["flattening"] else "trains_on", SPACES
    )
    (facts,) = lab.each([jobs.model(plan, SPACES[space], flatten=flatten, train=train)])
    return check_model(name, facts)


@spaces
def test_default_model(lab, online_algorithm, space):
    conclude(examined(lab, online_algorithm, space))


@spaces
def test_flattened_model(lab, online_algorithm, space):
    """With the library's documented way to flatten observations."""
    conclude(examined(lab, online_algorithm, space, flatten=True))
