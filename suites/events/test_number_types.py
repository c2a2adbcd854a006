"""A number that is reported to Tune becomes a curve in TensorBoard, whatever type holds it."""

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.rllib.logs import judge_number_type

KINDS = ["float", "numpy_float32", "numpy_float16", "numpy_0d_array", "torch_tensor"]


@pytest.mark.parametrize("kind", KINDS)
def test_number_gets_a_curve(lab, kind):
    conclude(judge_number_type(lab, kind))
