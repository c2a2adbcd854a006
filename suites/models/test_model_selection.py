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


@spaces
def test_default_model(lab, online_algorithm, space):
    job = jobs.model(recipe(lab.target, online_algorithm), SPACES[space])
    conclude(check_model(online_algorithm, lab.run(job)))


@spaces
def test_flattened_model(lab, online_algorithm, space):
    """With the library's documented way to flatten observations."""
    job = jobs.model(recipe(lab.target, online_algorithm), SPACES[space], flatten=True)
    conclude(check_model(online_algorithm, lab.run(job)))
