"""Faults of placement, planted in a project and in our probe, on the simulated device."""

import threading
from dataclasses import replace
from pathlib import Path

import pytest

from rlconform.core import paths
from rlconform.core.verdict import Judgement, Verdict
from rlconform.libraries.interface import all_rows, recipe
from rlconform.probe.runtime.exceptions import describe, stage, watching_threads
from rlconform.project.config import Environment, Training
from rlconform.project.trainings import trains_on
from rlconform.questions import jobs
from rlconform.questions.checkpoints.jobs import CheckpointJudge
from rlconform.questions.devices import as_on_the_cpu
from rlconform.questions.learning.jobs import LearningJudge

FILE = Path(__file__).parent / "planted" / "misplaced.py"


def judged(probes, name):
    source = f"{FILE}:{name}"
    environment = Environment(name, source, {}, FILE.parent)
    return trains_on(probes, Training(name, name, environment, {}, [], "tune", source), "simulated")


def line_with(file, text):
    return next(n for n, line in enumerate(file.read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize(
    "fault", ["made_on_cpu", "unregistered", "plain_list", "to_numpy", "cast", "in_rllib"]
)
def test_a_tensor_in_the_wrong_place_is_red_with_its_line(warm_probes, fault):
    found = judged(warm_probes, fault)
    assert (found.verdict, found.code) == ("fail", "misplaced"), found.text()
    assert found.details["raised at"].endswith(f"misplaced.py:{line_with(FILE, f'# {fault}')}")


def test_a_mix_of_devices_that_only_torch_has_seen_is_still_described():
    inside = {"__name__": "torch.optim"}
    exec(
        "try: raise RuntimeError('to be on the same device')\nexcept Exception as e: mix = e",
        inside,
    )
    assert "same device" in describe(inside["mix"])["message"]


def test_one_in_our_own_probe_is_too(warm_probes):
    row = all_rows(warm_probes.target)["value_row"]["SB3_A2C-values-discounting"]

    def judge(device):
        changes = row.changes | {"device": device, "remedies": [f"{FILE}:in_the_probe"]}
        return LearningJudge(warm_probes).values(replace(row, changes=changes))

    found = as_on_the_cpu(warm_probes.facts, "A2C", "simulated", judge)
    assert (found.verdict, found.code) == ("fail", "misplaced"), found.text()
    line = line_with(paths.PROBE / "sb3/networks.py", "return critic(policy, batch)")
    assert found.details["raised at"].endswith(f"probe/sb3/networks.py:{line}")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["PPO", "IMPALA", "CQL"])
def test_an_optimizers_state_that_a_restore_leaves_on_the_cpu_is_red(warm_probes, name):
    """IMPALA learns in a thread and CQL from stored data, so neither counts steps as PPO does."""
    plan = recipe(warm_probes.target, name, remedies=[f"{FILE}:moments_stay_on_the_cpu"])
    judge = CheckpointJudge(warm_probes, warm_probes.memo).moving(name, plan, "from_cpu")
    found = as_on_the_cpu(warm_probes.facts, name, "simulated", judge)
    assert (found.verdict, found.code) == ("fail", "misplaced"), found.text()


@pytest.mark.slow
def test_a_crash_in_the_second_update_after_a_move_is_red(warm_probes):
    plan = recipe(warm_probes.target, "IMPALA", remedies=[f"{FILE}:settings_become_tensors"])
    judge = CheckpointJudge(warm_probes, warm_probes.memo).moving("IMPALA", plan, "from_cpu")
    found = as_on_the_cpu(warm_probes.facts, "IMPALA", "simulated", judge)
    assert found.verdict == "crash" and "beta1 as a Tensor" in found.message, found.text()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_wait_for_a_learner_thread_that_has_died_ends_with_its_error():
    with pytest.raises(ZeroDivisionError), watching_threads():
        threading.Thread(target=lambda: 1 / 0).start()
        threading.Event().wait(60)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_report_that_the_learner_thread_has_died_gives_way_to_its_error():
    with pytest.raises(ZeroDivisionError) as raised, watching_threads(), stage("save"):
        (thread := threading.Thread(target=lambda: 1 / 0)).start()
        thread.join()
        raise RuntimeError("The learner thread died while training!")
    assert raised.value.rlconform_stage == "save"


@pytest.mark.parametrize("name", ["sound", "loaded"])
def test_what_a_gpu_takes_passes(warm_probes, name):
    found = judged(warm_probes, name)
    assert (found.verdict, found.observed["weights_on"]) == ("pass", ["simulated"]), found.text()


def test_a_missing_operator_is_not_run(warm_probes):
    found = judged(warm_probes, "generator")
    assert (found.verdict, found.needs) == ("not-run", "simulated"), found.text()


def test_a_training_that_never_used_the_device_does_not_pass(warm_probes):
    def judge(device):
        warm_probes.run(jobs.training(recipe(warm_probes.target, "SB3_A2C", device="cpu")))
        return Judgement(Verdict.PASS, "It trains.")

    assert as_on_the_cpu(warm_probes.facts, "A2C", "simulated", judge).verdict == "not-run"


def test_it_never_counts_as_cuda(run_pytest):
    chosen = "test_trainer_is_exact_on_device and PPO"
    done = run_pytest("suites/updates", "-k", chosen, "--require", "cuda", CUDA_VISIBLE_DEVICES="")
    assert "1 failed, 1 passed" in done.stdout
    assert "--require cuda says it should" in done.stdout
