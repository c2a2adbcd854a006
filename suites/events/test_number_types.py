"""A number that is reported to Tune becomes a curve in TensorBoard, whatever type holds it."""

import pytest

from rlconform.events.cases import judge_number_type
from rlconform.verdict import conclude

KINDS = ["float", "numpy_float32", "numpy_float16", "numpy_0d_array", "torch_tensor"]


@pytest.mark.parametrize("kind", KINDS)
def test_number_gets_a_curve(lab, kind):
    conclude(judge_number_type(lab, kind))
