"""MixedExtractor reads an image's axes rightly, whether or not the library has transposed it."""

import json
from pathlib import Path

import pytest

from rlconform.core import paths

SHAPES = {
    "HWC": [(21, 16, 3), (8, 100, 1), (8, 8, 12), (8, 8, 8), (40, 40, 12), (9, 6, 30)],
    "CHW": [(3, 84, 84), (4, 8, 100), (16, 8, 8), (12, 40, 30)],
}
#: The shape, its true layout, and the extractor's arguments.
IMAGES = [
    ((84, 84, 3), "HWC", "docstring"),
    ((84, 84, 3), "HWC", {}),
    ((3, 84, 84), "CHW", {}),
    ((5, 15, 16), "HWC", {"layouts": {"obs.cam": "HWC"}, "transposed": False}),
    *[(shape, axes, {"layouts": {"obs.cam": axes}}) for axes in SHAPES for shape in SHAPES[axes]],
]


@pytest.fixture
def misread(run_contained):
    def among(cases):
        script = Path(__file__).parent.parent / "planted/sb3_pictures.py"
        remedy = paths.FIXTURES / "remedies/sb3_extractor.py"
        found = json.loads(run_contained(script, remedy, json.dumps(cases)).splitlines()[-1])
        return [case for case, is_right in zip(cases, found, strict=True) if not is_right]

    return among


def test_the_convolution_gets_the_picture(misread):
    cases = [(shape, dtype, *rest) for shape, *rest in IMAGES for dtype in ("uint8", "float32")]
    assert misread(cases) == []


@pytest.mark.slow
def test_the_written_fix_convolves_the_picture(cli, misread, tmp_path):
    cases = []
    for shape, dtype, layout in [
        ((20, 24, 3), "uint8", "HWC"),
        ((3, 20, 24), "uint8", "CHW"),
        ((20, 24, 3), "float32", "HWC"),
        ((3, 20, 24), "float32", "CHW"),
        ((5, 15, 16), "uint8", "HWC"),
        ((12, 9, 10), "uint8", "CHW"),
    ]:
        space = f"Dict(cam=Box(0, {255 if dtype == 'uint8' else 1}, {shape}, {dtype}))"
        words = ["--space", space, "--layout", f"obs.cam={layout}", "--config", "n_steps=64"]
        script = str(tmp_path / f"train_{len(cases)}.py")
        _, found, _ = cli("model", "--algo", "SB3_PPO", *words, "--fix", script, "--json")
        assert (found["fixed"]["verdict"], "MixedExtractor" in found["fix"]) == ("ok", True)
        cases.append((shape, dtype, layout, script))
    assert misread(cases) == []
