"""MixedExtractor reads an image's axes rightly, whether or not the library has transposed it."""

import json
import subprocess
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


SAVES_AND_LOADS = """
import importlib, pathlib, sys
import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO

env = gym.Env()
env.observation_space = gym.spaces.Dict(cam=gym.spaces.Box(0, 255, (20, 24, 3), np.uint8))
env.action_space = gym.spaces.Box(-1, 1, (2,))
seen, models = env.observation_space.sample(), {}
sys.dont_write_bytecode = True
sys.path.insert(0, ".")
for name, source in zip(("released", "present"), sys.argv[1:]):
    pathlib.Path("extractor.py").write_text(pathlib.Path(source).read_text())
    sys.modules.pop("extractor", None), importlib.invalidate_caches()
    kind = importlib.import_module("extractor").MixedExtractor
    more = {"features_extractor_kwargs": {"layouts": {"obs.cam": "HWC"}}}
    model = PPO("MultiInputPolicy", env, policy_kwargs={"features_extractor_class": kind, **more})
    model.save(name)
    models[name] = model.predict(seen, deterministic=True)[0]
for name, action in models.items():
    loaded = PPO.load(name)
    assert type(loaded.policy.features_extractor) is kind
    assert np.array_equal(loaded.predict(seen, deterministic=True)[0], action)
    print(name, loaded.policy.features_extractor.images[0].cnn[0].in_channels)
"""


def test_a_model_that_the_released_extractor_trained_still_loads(run_contained, tmp_path):
    file, released = "fixtures/remedies/sb3_extractor.py", tmp_path / "released.py"
    released.write_bytes(
        subprocess.check_output(["git", "show", f"bd45af8:{file}"], cwd=paths.DATA)
    )
    printed = run_contained("-c", SAVES_AND_LOADS, released, paths.DATA / file)
    assert printed.splitlines()[-2:] == ["released 24", "present 3"]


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
