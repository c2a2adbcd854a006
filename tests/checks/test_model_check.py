"""The model and error checks on written-out facts, at the edges of each verdict."""

import pytest

from rlconform.core.raised import judge_error
from rlconform.questions.models.checks import MOST_PARAMETERS, check_model


def leaf(kind="Box", shape=(4,), entry="dense", dtype="float32", **more):
    layer = entry and {"kind": entry, "channel_axis": 1, "width": 3}
    facts = {"path": "obs", "kind": kind, "shape": shape, "dtype": dtype, "entry": layer}
    return facts | {"changes_output": True} | more


def image(shape, axes, **more):
    return leaf(shape=shape, entry="convolution", axes=axes, **more)


def codes(*tables, kind="Discrete"):
    return leaf(kind, (), codes=tables)


def model(*leaves, **more):
    return {"model": "M", "parameters": 10, "trained": True, "leaves": leaves} | more


ONE_HOT, SCALE = [[1, 0, 0], [0, 1, 0], [0, 0, 1]], [[0], [1], [2]]
REFUSAL = {
    "stage": "build",
    "file": "ray/rllib/catalog.py",
    "line": 1,
    "deliberate": True,
    "in_forward": False,
    "type": "ValueError",
    "message": "no such encoder",
}


@pytest.mark.parametrize(
    ("given", "reading", "encoder"),
    [
        (leaf(), "ok", "MLP"),
        (leaf(entry="convolution"), "ok", "CNN"),
        (leaf(entry=None), "misread", "none"),
        (leaf(changes_output=False), "misread", "none"),
        (leaf(shape=(5, 3)), "ok", "MLP"),
        (leaf("MultiBinary", (5, 5, 3)), "ok", "MLP"),
        (leaf(shape=(5, 3), dtype="uint8"), "flattened", "MLP"),
        (leaf(shape=(8, 8, 3)), "flattened", "MLP"),
        (image((8, 8, 3), [2, 3, 1]), "ok", "CNN"),
        (image((3, 8, 8), [1, 2, 3]), "ok", "CNN"),
        (image((3, 8, 8), [2, 3, 1]), "misread", "CNN"),
        (image((8, 8, 8), [2, 3, 1]), "ok", "CNN"),
        (image((8, 2, 16), [1, 2, 3]), "ok", "CNN"),
        (image((8, 16, 2), [2, 3, 1]), "ok", "CNN"),
        (image((8, 8, 1), [2, 3, None]), "ok", "CNN"),
        (image((8, 8), [2, 3], dtype="uint8"), "ok", "CNN"),
        (image((8, 8), [1, 2], dtype="uint8"), "misread", "CNN"),
        (image((10, 10, 12), [2, 3, 1]), "ok", "CNN"),
        (image((10, 10, 12), [1, 2, 3]), "misread", "CNN"),
        (image((10, 10, 12), [1, 2, 3], layout="CHW"), "ok", "CNN"),
        (image((8, 8, 3), [2, 3, -1]), "ok", "CNN"),
        (image((8, 8, 3), [2, 3, None]), "misread", "CNN"),
        (image((4, 8, 8, 3), [1, 2, 3, 1]), "ok", "CNN"),
        (image((4, 8, 8, 3), [0, 2, 3, 1]), "ok", "CNN"),
        (image((4, 8, 8, 3), [2, 2, 3, 1]), "misread", "CNN"),
        (leaf(shape=(4, 8, 8, 3)), "flattened", "MLP"),
        (leaf(shape=(2, 3, 4)), "ok", "MLP"),
        (leaf(shape=(8, 8, 3), layout="vector"), "ok", "MLP"),
        (image((8, 8, 3), [2, 3, 1], layout="vector", route=[["", [3, 8, 8]]]), "misread", "CNN"),
        (leaf(entry=None, changes_output=False, layout="unused"), "ok", "unused"),
        (leaf(entry=None, changes_output=False, constant=True), "ok", "constant"),
        (leaf(entry=None, direct=True), "ok", "no layer"),
        (leaf(changes_output=False, critic=leaf()), "misread", "none"),
        (image((8, 8, 3), [2, 3, 1], critic=leaf(shape=(8, 8, 3))), "flattened", "MLP"),
        (leaf("Discrete", (), "embedding"), "ok", "embedding"),
        (codes(ONE_HOT), "ok", "one-hot"),
        (codes([[0], [1]]), "ok", "one-hot"),
        (codes([[], []]), "misread", "MLP"),
        (codes(SCALE), "misread", "MLP"),
        (codes([[1, 0], [0, 1], [0, 0]]), "misread", "MLP"),
        (codes([[1, 1, 0, 0], [0, 2, 1, 0], [0, 3, 0, 1]]), "misread", "MLP"),
        (codes(ONE_HOT, SCALE, kind="MultiDiscrete"), "misread", "MLP"),
    ],
)
def test_leaf(given, reading, encoder):
    found = check_model("It", model(given))
    assert found.verdict == ("pass" if reading == "ok" else "fail")
    assert found.message.startswith(reading)
    seen = {"reading": reading, "model": "M", "parameters": 10, "encoders": {"obs": encoder}}
    assert found.observed == seen


@pytest.mark.parametrize(
    ("facts", "verdict", "reading"),
    [
        (model(leaf(), leaf(shape=(8, 8, 3)), codes(SCALE)), "fail", "misread"),
        (model(leaf(), leaf(shape=(8, 8, 3))), "fail", "flattened"),
        (model(leaf(), trained=None), "pass", "ok"),
        (model(leaf(), trained=False), "crash", "crash"),
        (model(leaf(), parameters=MOST_PARAMETERS), "pass", "ok"),
        (model(leaf(), parameters=MOST_PARAMETERS + 1), "crash", "crash"),
        (model(error=REFUSAL), "unsupported", "unsupported"),
        (model(error=REFUSAL | {"stage": "first step"}), "crash", "crash"),
    ],
)
def test_model(facts, verdict, reading):
    found = check_model("It", facts)
    assert (found.verdict, found.observed["reading"]) == (verdict, reading)


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({}, "unsupported"),
        ({"file": "torch/nn/linear.py"}, "crash"),
        ({"deliberate": False}, "crash"),
        ({"in_forward": True}, "crash"),
        ({"type": "KeyError"}, "crash"),
        ({"message": "two words"}, "crash"),
        ({"message": "put_ does not have a deterministic implementation"}, "fail"),
    ],
)
def test_error(change, verdict):
    assert judge_error(REFUSAL | change).verdict == verdict


def test_a_reading_that_was_chosen_is_named():
    for_critic = leaf(path="state", changes_output=False, critic=leaf(path="state"))
    found = check_model("It", model(image((6, 7, 12), [2, 3, 1]), for_critic))
    assert found.verdict == "pass"
    assert found.details["notes"].splitlines() == [
        "obs (6, 7, 12) is taken as (height, width, channels); if it is CHW or vector, state that",
        "state reaches only the critic, which is taken as meant",
    ]
