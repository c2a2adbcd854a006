import contextlib
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlconform.core.errors import InputError
from rlconform.questions.models.spaces.build import parse_space

IMAGE = {"kind": "Box", "low": 0, "high": 255, "shape": [84, 84, 3], "dtype": "uint8"}
FIVE = {"kind": "Discrete", "n": 5, "start": 0}


def box(low, high, shape, dtype="float32"):
    return {"kind": "Box", "low": low, "high": high, "shape": shape, "dtype": dtype}


@pytest.mark.parametrize(
    ("text", "space"),
    [
        ("Box(0, 255, (84, 84, 3), uint8)", IMAGE),
        ("spaces.Box(low=0, high=255, shape=(84, 84, 3), dtype=np.uint8)", IMAGE),
        ("self.observation_space = gym.spaces.Box(0, 255, [84,84,3], dtype='uint8')  # cam", IMAGE),
        ("Box([[[0 0 0]\n ...\n [0 0 0]]], [[[255 255 9]\n ...]], (84, 84, 3), uint8)", IMAGE),
        ("Box(-np.inf, float('inf'), (4,))", box(-math.inf, math.inf, [4])),
        (
            "Box([-4.8 -inf], [4.8e+00 inf], (2,), float32)",
            box([-4.8, -math.inf], [4.8, math.inf], [2]),
        ),
        (
            "Box(-np.array([1., 2.]), np.array([1, 2], dtype=np.float32))",
            box([-1, -2], [1, 2], [2]),
        ),
        ("Box(-np.ones(3), np.full(3, 2.5), dtype=float)", box(-1, 2.5, [3], "float64")),
        ("Box(0.0, 1.0, (), float32)", box(0, 1, [])),
        ("Discrete(5, start=-2)", FIVE | {"start": -2}),
        ("MultiDiscrete([3 4])", {"kind": "MultiDiscrete", "n": [3, 4], "start": 0}),
        ("MultiBinary((2, 3))", {"kind": "MultiBinary", "n": [2, 3]}),
        ("Dict('a b': Discrete(5))", {"kind": "Dict", "spaces": {"a b": FIVE}}),
        ("Dict({\u201ca\u201d: Discrete(5),})", {"kind": "Dict", "spaces": {"a": FIVE}}),
        ("Dict(OrderedDict([('a', Discrete(5))]))", {"kind": "Dict", "spaces": {"a": FIVE}}),
        ("Sequence(Discrete(5), stack=False)", {"kind": "Sequence", "of": [FIVE], "options": {}}),
        ("Graph(Discrete(5), None)", {"kind": "Graph", "of": [FIVE, None], "options": {}}),
        ("OneOf(Discrete(5), Discrete(5))", {"kind": "OneOf", "of": [FIVE, FIVE], "options": {}}),
        ("Text(5)", {"kind": "Text", "of": [], "options": {"max_length": 5}}),
        (
            "Text(1, 5, charset=01#ab)",
            {
                "kind": "Text",
                "of": [],
                "options": {"min_length": 1, "max_length": 5, "charset": "01#ab"},
            },
        ),
        ("Tuple((Discrete(5),))", {"kind": "Tuple", "spaces": [FIVE]}),
        ("Tuple(Discrete(5), Discrete(n=5))", {"kind": "Tuple", "spaces": [FIVE, FIVE]}),
    ],
)
def test_forms(text, space):
    assert parse_space(text) == space


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a value"),
        ("__import__('os').system('x')", "unexpected"),
        ("Box(0, 1, (height, 3))", "column 12: expected a number"),
        ("Box(0, 1, (84*2, 3))", "column 14: unexpected '\\*'"),
        ("Box(0, 1, (4,)", "column 4: this '\\(' is never closed"),
        ("Box(1, 0, (4,))", "low is above high"),
        ("Box([0, 0], [1, 1], (3,))", "low has shape"),
        ("Box(0, 300, (4,), uint8)", "do not fit uint8"),
        ("Box(0, 1, (0, 3))", "above zero"),
        ("Box(0, 1, shap=(4,))", "not 'shap'"),
        ("Box(0, 1, (99999, 99999, 3))", "limit of 4,000,000"),
        ("Discrete(99999999999)", "limit of 4,000,000"),
        ("Tuple(" * 500 + "Discrete(2)" + ")" * 500, "nest deeper"),
        ("Tuple(" + "Discrete(2)," * 65 + ")", "limit of 64"),
        ("Dict(a=Discrete(2), a=Discrete(3))", "given twice"),
        ("Dict()", "at least one"),
        ("Simplex(5)", "expected one of Box"),
        ("Text(7, 5)", "min_length is above"),
        ("Graph(Text(3), None)", "each a Box or a Discrete"),
    ],
    ids=lambda value: value[:30],
)
def test_errors(text, message):
    with pytest.raises(InputError, match=message):
        parse_space(text)


PIECES = ["Box(", "Dict(", "Tuple(", "Discrete(", "MultiDiscrete(", "np.full(", "np.array(", "a="]
PIECES += ["(", ")", ")", "[", "]", ",", ",", "1", "0", "-", "...", "inf", "'a'", ":", "uint8", " "]
PIECES += ["Text(", "Graph(", "Sequence(", "OneOf(", "None", "charset="]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text(max_size=20))
def test_any_text_is_a_space_or_a_clear_error(text):
    with contextlib.suppress(InputError):
        assert "kind" in parse_space(text)
