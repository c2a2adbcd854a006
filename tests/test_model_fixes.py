"""Each known bad model gets its verdict and a fix that trains. `--rl-python` picks the table."""

from pathlib import Path

import pytest

from rlconform.libraries.rllib.advice import answer as answer_to
from rlconform.libraries.setups import Asked
from rlconform.questions.models.checks import read_model
from rlconform.questions.models.spaces.build import parse_space

#: A warm probe keeps this on its path. The checkout there would rename the planted modules.
FOLDER = Path(__file__).parent / "planted"
FLOAT, BYTES = "Box(0, 1, {}, float32)", "Box(0, 255, {}, uint8)"
IMAGE = "(84, 84, 3)"


def rows(image, verdicts):
    spaces = {
        "discrete": "Discrete(5)",
        "uint8": BYTES.format(IMAGE),
        "channels first": image.format("(3, 84, 84)"),
        "no filters": image.format("(50, 50, 3)"),
        "grey": BYTES.format("(84, 84)"),
        "image and vector": f"Dict(a={image.format(IMAGE)}, b=Box(-1, 1, (4,)))",
        "image and discrete": f"Dict(a={image.format(IMAGE)}, b=Discrete(5))",
    }
    return dict(zip(spaces.values(), verdicts.split(), strict=True))


REFUSING = rows(FLOAT, "unsupported crash misread unsupported unsupported unsupported unsupported")
TABLES = {
    "modules": {"PPO": REFUSING, "DQN": REFUSING},
    "policies": {
        "IMPALA": rows(BYTES, "ok ok crash unsupported flattened ok crash"),
        "PPO": rows(BYTES, "ok ok misread unsupported unsupported flattened flattened"),
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("row", range(len(REFUSING)))
@pytest.mark.parametrize("column", [0, 1])
def test_verdict_and_fix(warm_lab, column, row):
    name, table = list(TABLES[warm_lab.target.rllib["adapter"]].items())[column]
    text, verdict = list(table.items())[row]
    asked = Asked("--config", FOLDER, name, space=parse_space(text))
    answer = answer_to(warm_lab, asked, train=False)
    assert read_model(answer.facts) == verdict
    if verdict != "ok":
        assert (read_model(answer.fix.facts), answer.fix.facts["trained"]) == ("ok", True)
        print(name, text, answer.fix.text)


def asked_about(lab, text, layouts=None, **settings):
    space, layouts = parse_space(text), layouts or {}
    asked = Asked("it", FOLDER, "PPO", space=space, settings=settings, layouts=layouts)
    return answer_to(lab, asked, train=True)


@pytest.mark.parametrize(
    ("text", "layouts", "verdict", "enters_as"),
    [
        ("Box(0, 1, (10, 10, 12))", {}, "ok", ["convolution", 12]),
        ("Box(0, 1, (4, 8, 8, 3))", {}, "unsupported", ["convolution", 12]),
        ("Box(-inf, inf, (5, 7, 9))", {}, "unsupported", ["dense", 315]),
        pytest.param(
            "Box(0, 1, (10, 10, 12))",
            {"obs": "CHW"},
            "misread",
            ["convolution", 10],
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "Box(0, 1, (10, 10, 12))",
            {"obs": "vector"},
            "misread",
            ["dense", 1200],
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_box_is_read_as_it_is_meant(warm_lab, text, layouts, verdict, enters_as):
    answer = asked_about(warm_lab, text, layouts)
    assert read_model(answer.facts) == verdict
    (leaf,) = (answer.fix.facts if answer.fix else answer.facts)["leaves"]
    assert [leaf["entry"]["kind"], leaf["entry"]["width"]] == enters_as


@pytest.mark.slow
def test_an_image_in_a_tuple_gets_an_lstm(warm_lab):
    answer = asked_about(warm_lab, "Tuple(Box(0, 1, (16, 16, 3)), Discrete(3))", use_lstm=True)
    kinds = [layer[0] for layer in answer.fix.facts["leaves"][0]["route"]]
    assert (kinds[0], "recurrent" in kinds) == ("convolution", True)


@pytest.mark.parametrize(
    "text",
    [
        "Sequence(Discrete(3))",
        "Graph(Box(0, 1, (2,)), Discrete(2))",
        "Dict(name=Text(5), place=Discrete(2))",
        "OneOf(Discrete(2), Box(0, 1, (2,)))",
    ],
)
def test_a_space_with_no_fixed_form_gets_a_verdict(warm_lab, text):
    answer = asked_about(warm_lab, text)
    assert (read_model(answer.facts), answer.fix) == ("unsupported", None), answer.facts["error"]
    assert "Pad or encode" in answer.advice
