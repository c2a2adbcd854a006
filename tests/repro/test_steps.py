"""What `--steps` counts, and how the answer counts the runs."""

import pytest

from rlconform.api import check_reproducible
from rlconform.questions.reproducibility import search


def test_it_counts_environment_steps_where_torch_has_no_optimizer(program):
    found = check_reproducible(program("import torch, walk; walk.play(*range(5000))"), steps=100)
    assert "over the first 100 environment steps" in found.message


@pytest.mark.slow
@pytest.mark.parametrize("order", ["{make}; {warm_up}", "{warm_up}; {make}"])
def test_a_long_warm_up_is_not_cut_short(program, order):
    lines = order.format(
        make="sgd = torch.optim.SGD([weight], lr=1)", warm_up="walk.play(*range(500))"
    )
    command = program(f"""
        import random, torch, walk
        weight = torch.zeros(1, requires_grad=True)
        {lines}
        (weight * random.Random().random()).sum().backward()
        sgd.step()
    """)
    assert check_reproducible(command, steps=10).verdict == "diverged"


@pytest.mark.slow
def test_the_answer_counts_every_run(program, monkeypatch):
    monkeypatch.setattr(search, "_LEAST_SECONDS", 0)
    found = check_reproducible(program("import time, walk; walk.play(1); time.sleep(5)"))
    assert f"identical in {found.runs} runs (2 in full, 1 stopped early)" in found.message
