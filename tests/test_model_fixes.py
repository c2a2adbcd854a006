"""Each known bad model gets its verdict and a fix that trains. `--rl-python` picks the table."""

import pytest

from rlconform.checks.models import read_model
from rlconform.cli.model import answer_for
from rlconform.libraries.rllib.recipes import recipe
from rlconform.models.spaces.build import parse_space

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
    plan = recipe(warm_lab.target, name)
    answer = answer_for(warm_lab, plan, {"space": parse_space(text)}, {}, train=False)
    assert read_model(answer.facts) == verdict
    if verdict != "ok":
        assert (read_model(answer.fix.facts), answer.fix.facts["trained"]) == ("ok", True)
        print(name, text, answer.fix.text)
