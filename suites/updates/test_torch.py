"""Our own trainers are held to the same rules, which shows that the checks pass sound code."""

from dataclasses import replace

import pytest

from rlconform.core.verdict import conclude
from rlconform.libraries.torch import library

pytestmark = pytest.mark.control
ROWS = {
    f"{case}-{question}": (row, question)
    for question in ("gradients", "advantages", "targets", "steps")
    for case, row in library.rows(f"{question}_row").items()
}


@pytest.mark.parametrize(("row", "question"), ROWS.values(), ids=list(ROWS))
def test_trainer_is_exact(exact_judge, row, question):
    judge = replace(exact_judge, make_recipe=library.TRAINERS.exact_recipe)
    conclude(judge.answer(row, question))
