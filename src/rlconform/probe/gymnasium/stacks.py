"""Compares what a vector environment and one wrapper give with what the environments gave them."""

from __future__ import annotations

import contextlib
import functools
import inspect
import operator
import tempfile
from typing import Any

import numpy as np

from ..envs.gym_api import gym
from ..envs.numbered import Step, StepLog, by_copy, by_episode
from ..envs.numbered_gym import NumberedEnv
from ..observe.exact.preprocessing import Moments
from ..observe.exact.tally import Tally
from ..protocol.exact import Comparisons
from ..runtime.exceptions import Missing, stage
from .playing import COPIES, Given, play
from .rewards import compare_rewards
from .wrappers import WRAPPERS


def _lacking(what: str) -> Missing:
    return Missing(what, f"this version of Gymnasium has no {what}", "Upgrade Gymnasium.")


def _wrapped(env: Any, wrapper: str) -> Any:
    if not hasattr(gym.wrappers, "FrameStackObservation"):
        raise _lacking("wrappers of version 1")
    name, options, _ = WRAPPERS[wrapper]
    if name == "TimeAwareObservation":  # it asks for a time limit
        env.spec = gym.envs.registration.EnvSpec("Numbered", max_episode_steps=100)
    return operator.attrgetter(name)(gym.wrappers)(env, **options)


def _copy(config: Any, wrapper: str) -> Any:
    env = NumberedEnv(config)
    return _wrapped(env, wrapper) if wrapper and not wrapper.startswith("vector_") else env


def _vector(vector: str, autoreset: str, wrapper: str, config: Any) -> Any:
    kind, options = getattr(gym.vector, f"{vector.capitalize()}VectorEnv"), {}
    if "autoreset_mode" in inspect.signature(kind).parameters:
        options["autoreset_mode"] = gym.vector.AutoresetMode[autoreset.upper()]
    elif autoreset != ("same_step" if gym.__version__.startswith("0.") else "next_step"):
        raise _lacking(f"autoreset mode {autoreset}")
    if wrapper:
        _wrapped(NumberedEnv({}), "statistics")  # so that an old version says so in this process
    makers = [functools.partial(_copy, {**config, "copy": n}, wrapper) for n in range(COPIES)]
    return kind(makers, **options)


def compare(vector: str, autoreset: str, wrapper: str, env_config: Any) -> Comparisons:
    tally = Tally()
    with tempfile.TemporaryDirectory() as folder:
        config = {**env_config, "log": folder}
        with stage("build"):
            env = _vector(vector, autoreset, wrapper, config)
        with contextlib.closing(env):
            with stage("build"):
                outer = _wrapped(env, wrapper) if wrapper.startswith("vector_") else env
            with stage("step"):
                calls = play(outer, autoreset, restarts="normal" not in wrapper)
        log = StepLog(config)
        steps = WRAPPERS[wrapper].reference(log.steps()) if wrapper else log.steps()
    counts = [sum(not call[copy].resets for call in calls) for copy in range(COPIES)]
    taken = [len(copy) for copy in by_copy(steps)]
    mistake = "a step is lost to an extra reset" * (sum(taken) < sum(counts))
    tally.expect("number of steps", taken == counts, "each copy", taken, counts, mistake)
    if taken == counts:
        _compare_calls(calls, steps, wrapper, log, tally)
    if wrapper == "vector_statistics":
        ended = [episode for episode in by_episode(steps) if episode[-1].ended]
        returns = sorted(sum(step.reward for step in episode) for episode in ended)
        tally.compare("reported returns", "the queue", sorted(outer.return_queue), returns)
    return tally.facts()


def _compare_calls(
    calls: list[list[Given]], steps: list[Step], wrapper: str, log: StepLog, tally: Tally
) -> None:
    waiting = [iter(copy) for copy in by_copy(steps)]
    rights = [[None if one.resets else next(waiting[n]) for n, one in enumerate(c)] for c in calls]
    if wrapper == "vector_normal_observations":
        rights = _normalised_together(rights, log)
    episodes = {episode[0].key[:2]: episode for episode in by_episode(steps)}
    for number, (call, own) in enumerate(zip(calls, rights), 1):
        for given, step in zip(call, own):
            if step is None:
                found = [given.reward, given.terminated, given.truncated]
                tally.compare("reset step's reward and flags", f"call {number}", found, [0, 0, 0])
                continue
            _compare_step(given, step, "rewards" not in wrapper, log, tally)
            if "statistics" in wrapper:
                _compare_statistics(given, step, episodes[step.key[:2]], tally)
    found = np.array([[given.reward for given in call] for call in calls])
    if wrapper == "vector_normal_rewards":
        compare_rewards(rights, found, tally)
    for copy in range(COPIES) if wrapper == "normal_rewards" else ():
        stepped = [n for n, own in enumerate(rights) if own[copy]]
        compare_rewards([[rights[n][copy]] for n in stepped], found[stepped, copy, None], tally)


def _compare_step(given: Given, step: Step, has_reward: bool, log: StepLog, tally: Tally) -> None:
    usual = {"it is the first observation of the next episode": log.script.next_start(step)}
    tally.compare("observation", step.place, given.observation, step.observation)
    tally.compare("next observation", step.place, given.following, step.following, usual)
    tally.compare("action", step.place, step.action, given.action)
    if has_reward:
        tally.compare("reward", step.place, given.reward, step.reward)
    for name in ("terminated", "truncated"):
        found, right = getattr(given, name), getattr(step, name)
        tally.expect(f"{name} flag", found == right, step.place, found, right)
    tally.compare("info", step.place, given.info.get("number", np.nan), step.number + 1)


def _compare_statistics(given: Given, step: Step, episode: list[Step], tally: Tally) -> None:
    reported = given.info.get("episode")
    if not (reported and step.ended):
        found, right = ("reported" if has else "absent" for has in (reported, step.ended))
        return tally.expect("reported returns", found == right, step.place, found, right)
    total, missed = sum(one.reward for one in episode), "an episode's first step is left out"
    usual = {missed: total - episode[0].reward}
    tally.compare("reported returns", step.place, reported["r"], total, usual)
    usual = {missed: len(episode) - 1}
    tally.compare("reported lengths", step.place, reported["l"], len(episode), usual)


def _normalised_together(calls: list[list[Any]], log: StepLog) -> list[list[Any]]:
    """Every batch of observations is counted, and then normalised."""
    moments, latest, result = Moments(), calls[0], []
    moments.add(raw := [step.observation for step in latest])
    for steps in calls:
        seen = moments.standardised(np.array(raw))
        starts = map(log.script.next_start, latest)
        raw = [step.following if step else start for step, start in zip(steps, starts)]
        moments.add(raw)
        pairs = zip(steps, seen, moments.standardised(np.array(raw)))
        result.append([s and s._replace(observation=now, following=then) for s, now, then in pairs])
        latest = [step or earlier for step, earlier in zip(steps, latest)]
    return result
