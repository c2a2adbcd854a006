"""`rlconform checkpoint` on real checkpoints, whole and broken."""

import json
import shutil
from pathlib import Path

import pytest

PLANTED = Path(__file__).with_name("planted")


@pytest.fixture(scope="module")
def saved(tmp_path_factory, run_contained):
    folder = tmp_path_factory.mktemp("checkpoints")
    run_contained(PLANTED / "save_checkpoint.py", folder)
    return folder


@pytest.fixture
def ppo(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(PLANTED)
    return shutil.copytree(saved / "ppo", tmp_path / "run é" / "ppo")


def contents(folder):
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.rglob("*.*")}


def test_a_loss_is_named_with_a_fix_and_nothing_is_written(cli, saved, ppo):
    before = contents(ppo.parent), contents(saved)
    status, answer, _ = cli("checkpoint", ppo, "--import", "save_checkpoint", "--json")
    assert (status, answer["verdict"], answer["iteration"]) == (1, "loses", 3)
    assert [
        (loss["path"], loss["restored"], loss["changes_update"]) for loss in answer["lost"]
    ] == [("learner.curr_kl_coeffs_per_module.default_policy", "0.2", True)]
    assert answer["questions"]["policy_alone"]["verdict"] == "pass"
    assert answer["remedies"] == ["remedies.learner_state.keep_learner_state"]
    assert (contents(ppo.parent), contents(saved)) == before


@pytest.mark.slow
def test_a_checkpoint_that_loses_nothing(cli, saved, ppo):
    status, output, _ = cli("checkpoint", saved / "impala", "--import", "save_checkpoint")
    assert (status, "LOST" in output, "bit for bit" in output) == (0, False, True)


@pytest.mark.slow
def test_weights_that_never_reach_a_remote_runner(cli, run_contained, tmp_path, monkeypatch):
    monkeypatch.chdir(PLANTED)
    run_contained(PLANTED / "save_checkpoint.py", tmp_path, "--remote")
    status, answer, _ = cli("checkpoint", tmp_path / "ppo", "--import", "save_checkpoint", "--json")
    (lost,) = [loss["path"] for loss in answer["lost"] if loss["part"] == "weights"]
    assert (status, lost.split(".")[0]) == (1, "remote runner 1")
    assert "remedies.restores.send_restored_weights" in answer["remedies"]


def cut(folder):
    file = folder / "learner_group/learner/state.pkl"
    file.write_bytes(file.read_bytes()[:-100])
    return folder


def as_old_format(folder):
    shutil.rmtree(folder / "learner_group")
    (folder / "class_and_ctor_args.pkl").unlink()
    (folder / "rllib_checkpoint.json").write_text(json.dumps({"ray_version": "2.6.3"}))
    return folder


def without(name):
    def remove(folder):
        shutil.rmtree(folder / name)
        return folder

    return remove


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda folder: folder / "nowhere", "no such file or folder"),
        (lambda folder: PLANTED, "is no checkpoint of an algorithm"),
        (lambda folder: folder.parent, "did you mean"),
        (lambda folder: folder / "learner_group", "did you mean"),
        (cut, "state.pkl is cut short"),
        (as_old_format, "has the format of Ray 2.x on policies (2.6.3)"),
        (without("learner_group"), "lacks the folder learner_group"),
        pytest.param(
            without("learner_group/learner/rl_module"), "it lacks", marks=pytest.mark.slow
        ),
    ],
)
def test_bad_input_gets_one_line(cli, ppo, spoil, words):
    status, output, errors = cli("checkpoint", spoil(ppo), "--import", "save_checkpoint")
    assert (status, output, len(errors.splitlines())) == (2, "", 1)
    assert words in errors


@pytest.mark.slow
def test_an_unregistered_environment_points_to_import(cli, ppo):
    status, _, errors = cli("checkpoint", ppo)
    assert (status, len(errors.splitlines())) == (2, 1)
    assert "own" in errors and "--import" in errors


@pytest.mark.slow
def test_the_subclass_that_wrote_it_is_the_one_that_runs(cli, run_contained, tmp_path):
    run_contained(PLANTED / "save_subclass.py", tmp_path)
    status, answer, _ = cli("checkpoint", tmp_path, "--json")
    assert (status, answer["algorithm"]) == (1, "Annealing")
    assert "algorithm.bonus" in [loss["path"] for loss in answer["lost"]]


def test_the_checkpoint_with_the_highest_number_is_suggested(cli, tmp_path):
    for step in (99_000, 200_000):
        (tmp_path / f"step_{step}").mkdir()
        (tmp_path / f"step_{step}" / "algorithm_state.pkl").touch()
    assert f"did you mean {tmp_path / 'step_200000'}?" in cli("checkpoint", tmp_path)[2]
