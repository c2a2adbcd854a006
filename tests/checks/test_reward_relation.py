import math
import random

import pytest

from rlconform.questions.scripted.relation import Sample, neighbours, relation

CHANGES = {
    "as they were given": ("equal", lambda r, n: r[n]),
    "all zero": ("dropped", lambda r, n: 0),
    "zero in 20 of 80 steps": ("partly-dropped", lambda r, n: r[n] * (n < 3)),
    "a step late": ("shifted", lambda r, n: r[n - 1]),
    "a step early": ("shifted", lambda r, n: max(min(r[(n + 1) % 4], 1), -1)),
    "negated": ("negated", lambda r, n: -r[n] / 2),
    "clipped to lie between -5 and 5": ("reshaped", lambda r, n: max(min(r[n], 5), -5)),
    "scaled by 2 and moved by -1": ("reshaped", lambda r, n: 2 * r[n] - 1),
    "reduced to their signs": ("reshaped", lambda r, n: math.copysign(1, r[n])),
    "reshaped by a rising function": ("reshaped", lambda r, n: max(math.tanh(r[n]), 0)),
    "joined by another term, such as a bonus": ("reshaped", lambda r, n: r[n] + n / 4),
    "replaced by others": ("unrelated", lambda r, n: n + 1),
}


@pytest.mark.parametrize("words", CHANGES)
def test_each_change_is_named_on_every_seed(words):
    kind, change = CHANGES[words]
    for rng in map(random.Random, range(50)):
        episodes = [
            [rng.choice([-1, 1]) * 10 ** rng.uniform(-1, 3) for _ in range(4)] for _ in range(20)
        ]
        samples = [Sample(r[n], change(r, n), neighbours(r, n)) for r in episodes for n in range(4)]
        assert relation(samples) == (kind, words)


def test_a_few_steps_are_no_evidence():
    assert relation([Sample(1, 1, {})] * 5) is None
