"""Which class `rlconform checkpoint` runs, and how both commands find a saved model."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent / "planted/sb3_subclasses.py"
HER = "rl_model_50_steps.zip"
CHOOSE = """
import json, sys
from rlconform.probe.runtime.exceptions import Missing
from rlconform.probe.sb3 import saved, subclasses

def chosen(file, algorithm):
    try:
        cls, notes = subclasses.class_to_run(file, saved.read(file), algorithm)
    except Missing as refusal:
        return f"refused: {refusal}"
    return ": ".join([cls.__name__, *notes])

print(json.dumps([chosen(*asked) for asked in json.loads(sys.argv[1])]))
"""
HEAD = "refused: it holds more than PPO has: head, head_optimizer"
UNUSED = "PPO: PPO never sets what the file holds as bonus, decay"
#: For a file and what --algo says, the class that runs or the end of the refusal.
CHOICES = {
    ("Head", ""): HEAD,
    ("Head", "SB3_PPO"): HEAD,
    ("Head", f"{SOURCE}:Head"): "Head",
    ("SavedHead", ""): HEAD,
    ("SavedHead", "stable_baselines3:PPO"): HEAD,
    ("Annealing", ""): "refused: it holds more than PPO has: bonus, decay",
    ("Annealing", "SB3_PPO"): UNUSED,
    ("other_version", ""): UNUSED,
    ("Head", f"{SOURCE}:Haed"): "has no attribute 'Haed'",
    ("Head", f"{SOURCE}:save_stock_models"): "is no class of an algorithm of Stable-Baselines3",
    ("stock/SAC", f"{SOURCE}:Head"): "the settings of SAC, from which Head does not derive",
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory, run_contained):
    folder = tmp_path_factory.mktemp("subclasses")
    run_contained(SOURCE, folder)
    with (
        zipfile.ZipFile(folder / "Annealing.zip") as new,
        zipfile.ZipFile(folder / "other_version.zip", "w") as old,
    ):
        for name in new.namelist():
            old.writestr(name, "2.99.0" if name.endswith("_version") else new.read(name))
    return folder


@pytest.fixture(scope="module")
def chosen(saved, run_contained):
    asked = [*CHOICES, *((f"stock/{file.stem}", "") for file in (saved / "stock").iterdir())]
    files = [(f"{saved / name}.zip", algorithm) for name, algorithm in asked]
    found = json.loads(run_contained("-c", CHOOSE, json.dumps(files)).splitlines()[-1])
    return dict(zip(asked, found, strict=True))


def test_no_stock_model_holds_more_than_its_class(chosen):
    stock = {Path(asked[0]).name: cls for asked, cls in chosen.items() if asked not in CHOICES}
    assert len(stock) == 22
    assert stock == {name: name.partition("_")[0] for name in stock}


@pytest.mark.parametrize("asked", CHOICES, ids=lambda asked: f"{asked[0]}-{Path(asked[1]).name}")
def test_only_a_class_that_can_have_written_the_file_is_run(chosen, asked):
    assert chosen[asked].endswith(CHOICES[asked])


@pytest.mark.slow
def test_without_its_class_a_subclass_gets_no_verdict(cli, saved):
    status, found, errors = cli("checkpoint", saved / "SavedHead.zip", "--json")
    assert (status, found["verdict"], errors.count("\n")) == (2, "no-evidence", 1)
    assert "more than PPO has" in errors and "--algo FILE.py:CLASS" in errors


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "lost"),
    [("Head", "head.weight"), ("Restarting", "bonus"), ("SavedHead", ""), ("Annealing", "")],
)
def test_the_named_class_is_the_one_that_runs(cli, saved, name, lost):
    words = [saved / f"{name}.zip", "--algo", f"{SOURCE}:{name}", "--json"]
    status, found, _ = cli("checkpoint", *words)
    assert (status, found["algorithm"], found["notes"]) == (bool(lost), f"SB3_{name}", [])
    assert lost in " ".join(loss["path"] for loss in found["lost"])
    assert found["questions"]["next_update"]["verdict"] == ("fail" if lost else "pass")
    assert "n_steps 64 -> 32" in found["changed"]


@pytest.mark.slow
def test_a_pass_says_that_the_stock_class_was_run(cli, saved):
    status, output, _ = cli("checkpoint", saved / "Restarting.zip")
    assert (status, "If a subclass wrote it, give --algo" in output) == (0, True)


@pytest.mark.slow
def test_her_needs_its_buffer_and_loses_nothing_with_it(cli, saved):
    status, _, errors = cli("checkpoint", saved / "her_alone/model.zip")
    assert (status, "lacks its HerReplayBuffer" in errors) == (2, True)
    status, found, _ = cli("checkpoint", saved / "her" / HER, "--json")
    assert (status, "replay" in found["questions"]) == (0, True)
    assert {question["verdict"] for question in found["questions"].values()} == {"pass"}


@pytest.fixture(params=[["checkpoint"], ["model", "--checkpoint"]], ids=["checkpoint", "model"])
def refusal(request, cli):
    def ask(path):
        status, output, errors = cli(*request.param, path)
        assert (status, output, errors.count("\n")) == (2, "", 1)
        return errors

    return ask


@pytest.mark.parametrize("suffix", [".zip", ".ckpt"])
def test_the_model_that_trained_longest_is_suggested(refusal, saved, tmp_path, suffix):
    for name, model in [("m_99000", "Head"), ("m_200000", "Head"), ("start", "stock/PPO")]:
        shutil.copy(saved / f"{model}.zip", tmp_path / f"{name}{suffix}")
    (tmp_path / "z.zip").write_text("no model")
    assert f"is a folder; did you mean {tmp_path}/m_200000{suffix}?" in refusal(tmp_path)


def test_the_suffix_that_the_library_adds_is_suggested(refusal, saved, tmp_path):
    shutil.copy(saved / "Head.zip", tmp_path / "ppo.zip")
    assert f"did you mean {tmp_path}/ppo.zip?" in refusal(tmp_path / "ppo")
    (tmp_path / "ppo").mkdir()
    assert f"did you mean {tmp_path}/ppo.zip?" in refusal(tmp_path / "ppo")


@pytest.mark.parametrize(("name", "size"), [("m.zip", 0), ("m.zip", -99), ("m.pt", -99), ("m", 9)])
def test_a_cut_model_is_named(refusal, saved, tmp_path, name, size):
    (tmp_path / name).write_bytes((saved / "Head.zip").read_bytes()[:size])
    assert f"{tmp_path / name} is cut short" in refusal(tmp_path / name)


@pytest.mark.parametrize("size", [0, 20, -100])
def test_a_cut_buffer_is_blamed_and_not_its_model(cli, saved, tmp_path, size):
    (buffer,) = shutil.copytree(saved / "her", tmp_path / "her").glob("*.pkl")
    buffer.write_bytes(buffer.read_bytes()[:size])
    status, _, errors = cli("checkpoint", buffer.with_name(HER))
    assert (status, errors) == (2, f"rlconform checkpoint: {buffer} is cut short or damaged\n")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["model.ckpt", "model", "lr_0.001"])
def test_a_model_is_read_under_any_name(cli, saved, tmp_path, name):
    file = shutil.copy(saved / "stock/DQN.zip", tmp_path / name)
    status, found, _ = cli("model", "--checkpoint", file, "--json")
    assert (status, found["algorithm"]) == (0, "SB3_DQN")
