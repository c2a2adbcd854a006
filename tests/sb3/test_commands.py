"""`rlconform model` and `rlconform checkpoint` on Stable-Baselines3."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from rlconform.core.errors import InputError
from rlconform.libraries.sb3.advice import answer
from rlconform.libraries.setups import Asked
from rlconform.questions.models.spaces.build import parse_space

NESTED = "Dict(cam=Box(0,255,(42,42,3),uint8), car=Tuple(Discrete(3), Box(0,1,(3,20,20))))"


@pytest.mark.slow
def test_the_fix_is_a_script_that_trains(cli, tmp_path):
    words = ["--space", NESTED, "--config", "n_steps=64", "--fix", tmp_path / "train.py", "--json"]
    status, found, _ = cli("model", "--algo", "sb3_ppo", *words)
    assert (status, found["verdict"], found["fixed"]["verdict"]) == (1, "unsupported", "ok")
    assert [leaf["encoder"] for leaf in found["fixed"]["leaves"]] == ["CNN", "one-hot", "CNN"]
    assert "rlconform" not in (tmp_path / "train.py").read_text()
    script = "import train; print(train.main(64).policy.features_extractor)"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.count("ImageNetwork") >= 1 and "total_timesteps | 64" in printed


@pytest.mark.parametrize(
    ("space", "actions", "fix"),
    [
        ("Dict(cam=Box(0,1,(3,40,40)))", "Discrete(2)", "Set normalize_images=False"),
        ("Dict(cam=Box(0,1,(40,40,3)))", "Discrete(2)", "Use MixedExtractor"),
        ("Box(0,255,(12,12,3),uint8)", "Discrete(2)", "Use MixedExtractor"),
        ("Tuple(Discrete(3), Box(0,1,(2,)))", "Discrete(2)", "Put all parts"),
        ("Box(0,1,(2,))", "Discrete(2, start=4)", "Number the actions from 0."),
    ],
)
def test_the_simplest_fix_that_works(warm_lab, space, actions, fix):
    asked = Asked(
        "", Path(__file__).parent, "SB3_PPO", space=parse_space(space), actions=parse_space(actions)
    )
    assert answer(warm_lab, asked, train=True).fix.text.startswith(fix)


@pytest.mark.parametrize(("function", "is_fixed"), [("camera", True), ("own_dense", False)])
def test_no_fix_replaces_the_users_own_extractor(warm_lab, team, function, is_fixed):
    found = answer(warm_lab, Asked("", team, source=f"{team}/sb3_team.py:{function}"), train=True)
    assert found.facts["leaves"][0]["entry"]["kind"] == "dense"
    assert bool(found.fix) is is_fixed


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_step": 8}, "did you mean 'n_steps'"),
        ({"n_steps": "many"}, "should be a whole number"),
        ({"policy": "MlpPolice"}, "did you mean 'MlpPolicy'"),
        ({"policy_kwargs": {"net_arc": [8]}}, "did you mean 'net_arch'"),
    ],
)
def test_a_wrong_setting_gets_one_line(warm_lab, settings, message):
    asked = Asked(
        "", Path(__file__).parent, "SB3_PPO", space=parse_space("Discrete(2)"), settings=settings
    )
    with pytest.raises(InputError, match=message):
        answer(warm_lab, asked, train=True)


@pytest.fixture(scope="module")
def saved(team, run_contained):
    run_contained(team / "sb3_team.py", team)
    return team


def test_a_checkpoint_with_its_statistics_loses_nothing(cli, saved):
    before = {file: file.read_bytes() for file in (saved / "ppo").iterdir()}
    status, found, _ = cli("checkpoint", saved / "ppo/rl_model_256_steps.zip", "--json")
    assert (status, found["algorithm"], found["lost"]) == (0, "SB3_PPO", [])
    assert {question["verdict"] for question in found["questions"].values()} == {"pass"}
    assert "vecnormalize_256_steps.pkl is taken" in found["notes"][0]
    assert {file: file.read_bytes() for file in (saved / "ppo").iterdir()} == before


def test_a_model_without_its_statistics_is_incomplete(cli, saved):
    status, _, errors = cli("checkpoint", saved / "alone/model.zip")
    assert (status, "lacks the statistics of the VecNormalize" in errors) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "name", "remedies"), [("ddpg", "DDPG", ["save_replay_buffer"]), ("trpo", "TRPO", [])]
)
def test_the_algorithm_is_told_from_the_file(cli, saved, folder, name, remedies):
    status, found, _ = cli("checkpoint", saved / folder / "m.zip", "--json")
    assert (status, found["algorithm"], found["remedies"]) == (
        len(remedies),
        f"SB3_{name}",
        remedies,
    )


def cut(file):
    file.write_bytes(file.read_bytes()[:-100])


def without_weights(file):
    with zipfile.ZipFile(file) as whole:
        parts = {name: whole.read(name) for name in whole.namelist() if name != "policy.pth"}
    with zipfile.ZipFile(file, "w") as rest:
        for name, content in parts.items():
            rest.writestr(name, content)


def beside_two_statistics(file):
    for statistics in (file.parent.parent / "ppo").glob("*.pkl"):
        shutil.copy(statistics, file.with_name(f"{statistics.stem[-9:-6]}.pkl"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (cut, "cut short"),
        (without_weights, "lacks policy.pth"),
        (beside_two_statistics, "both hold"),
    ],
)
def test_a_broken_checkpoint_gets_one_line(cli, saved, damage, message):
    file = shutil.copytree(saved / "alone", saved / damage.__name__) / "model.zip"
    damage(file)
    status, _, errors = cli("checkpoint", file)
    assert (status, message in errors, errors.count("\n")) == (2, True, 1)
