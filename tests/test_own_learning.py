"""A team's own update, buffers and wrappers, through the project's cases on learning."""

from functools import partial
from pathlib import Path

import pytest

from rlconform.core.verdict import Decided
from rlconform.project.config import Environment, Training
from rlconform.project.trainings import checker, endings, judged_on_scripts
from rlconform.questions.environments.checks import check_with_checker
from rlconform.questions.environments.endings import check_endings
from rlconform.questions.scripted.direction import check_direction, departure
from rlconform.questions.scripted.ends import check_ends
from rlconform.questions.scripted.jobs import with_cause
from rlconform.questions.scripted.rewards import check_experience
from rlconform.questions.scripted.update import check_update

PLANTED = Path(__file__).parent / "planted"
CHECKS = {
    "direction": partial(with_cause, check_direction),
    "ends": partial(with_cause, check_ends),
    "rewards": check_experience,
    "update": check_update,
}
#: The setup, the case, its code, and words of its cause or of its line.
FAULTS = [
    ("sb3:negated", "direction", "wrong-direction", "DoubleDQN.train"),
    ("sb3:unmasked", "ends", "bootstraps-after-end", "DoubleDQN.train"),
    ("sb3:no_time_limit", "ends", "time-limit-is-end", ""),
    ("sb3:ends_stored", "ends", "time-limit-is-end", "EveryEndIsFinal.add"),
    ("sb3:reset_observation", "ends", "bootstraps-from-next-episode", ""),
    ("sb3:crossing", "ends", "crosses-episodes", "OneLongEpisode.compute_returns"),
    ("sb3:late", "rewards", "rewards:shifted", "a step late"),
    ("sb3:last_dropped", "rewards", "rewards:partly-dropped", ""),
    ("sb3:broadcast", "update", "loss-broadcasts", "(value - target)"),
    ("rllib:early", "rewards", "rewards:shifted", "It lies in Rewards"),
    ("rllib:clipped", "rewards", "no-gradient:large-rewards", "vf_clip_param"),
]
SLOW_FAULTS = [
    ("sb3:cut_off", "direction", "wrong-direction", "rsample"),
    ("sb3:undetached", "update", "gradient-into-target", "rows.rewards"),
    ("sb3:uncleared", "update", "gradient-accumulates", "optimizer.step()"),
    ("sb3:frozen_target", "update", "target-frozen", "OwnExploration._on_step"),
    ("sb3:uncorrected", "update", "log-prob-not-density", "tanh"),
    ("rllib:one_climbs", "direction", "wrong-direction", "the actions of right"),
    ("rllib:uncleared", "update", "gradient-accumulates", "optimizer.step()"),
    ("rllib:endless", "ends", "bootstraps-after-end", "Endless.compute_loss_for_module"),
]
SOUND = "bonus a2c in_processes n_step td3 tqc trpo qrdqn recurrent masked"
SOUND = [f"sb3:{name}" for name in SOUND.split()] + ["rllib:unclipped", "rllib:remedied"]


def slow(rows):
    return [pytest.param(*row, marks=pytest.mark.slow) for row in rows]


def training(setup):
    library, _, name = setup.partition(":")
    source = f"{PLANTED / library}_learning.py:{name}"
    return Training(name, name, Environment(name, source, {}, PLANTED), {}, [], "tune", source)


def judged(probes, setup, check, *note):
    try:
        return judged_on_scripts(probes, training(setup), 7, CHECKS[check], *note)
    except Decided as decided:
        return decided.judgement


def played(probes, setup):
    environment = training(setup).environment
    return check_endings(environment.name, probes.run(endings(probes, environment)))


@pytest.mark.parametrize(("setup", "check", "code", "words"), FAULTS + slow(SLOW_FAULTS))
def test_a_fault_is_red_with_its_cause(warm_probes, setup, check, code, words):
    found = judged(warm_probes, setup, check)
    assert (found.verdict, found.code) == ("fail", code), found.text()
    assert words in found.text()


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("setup", ["sb3:double", *slow([name] for name in SOUND)])
def test_a_sound_setup_passes(warm_probes, setup, check):
    found = judged(warm_probes, setup, check)
    assert found.verdict == "pass", found.text()


def test_a_changed_update_and_a_steady_reshaping_are_notes(warm_probes):
    found = judged(warm_probes, "sb3:double", "rewards", departure)
    assert "departs from the library's own, through DoubleDQN.train" in found.details["notes"]
    found = judged(warm_probes, "rllib:scaled", "rewards")
    assert (found.verdict, "scaled by 0.1" in found.details["notes"]) == ("pass", True)


def test_rewards_that_never_arrive_are_one_fault(warm_probes):
    assert judged(warm_probes, "sb3:late", "direction").verdict == "not-run"


def test_a_wrapper_that_ends_at_a_time_limit_is_named(warm_probes):
    found = played(warm_probes, "sb3:done")
    assert (found.code, found.evidence) == ("time-limit-is-end", "Done")


def test_a_wrapper_that_repeats_and_scales_is_a_note(warm_probes):
    found = played(warm_probes, "sb3:skipping")
    assert found.verdict == "pass"
    assert found.details["notes"] == "its wrapper Skipping passes the rewards on scaled by 0.1"


def test_an_end_at_one_step_count_is_a_warning(warm_probes):
    found = played(warm_probes, "sb3:finishing")
    assert found.verdict == "pass"
    assert "every episode ends at step 30 as terminated" in found.details["notes"]


def test_an_environment_with_a_generator_of_its_own_passes_the_checker_with_a_note(warm_probes):
    environment = Environment("bits", "stable_baselines3.common.envs:BitFlippingEnv", {}, PLANTED)
    found = check_with_checker("bits", warm_probes.run(checker(warm_probes, environment)))
    assert found.verdict == "pass", found.text()
    assert "does not pass its seed to super().reset()" in found.details["notes"]
