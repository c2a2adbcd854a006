"""Reads which actions an environment is given, while an algorithm learns the best ones."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any, Callable, Iterable, Sequence, cast

import numpy as np

from ...envs.probe_environments import ACTIONS, CueWorld, play_episode
from ...protocol import Recipe
from ...protocol.learning import (
    ACTION_TOLERANCE,
    FORGOTTEN,
    LEARNT_SHARE,
    Actions,
    ActionStats,
    Task,
)
from ..digest import digests, nan_in
from .training import LoggedStep, ProbeTraining, start_training

#: The steps in one window: enough that random actions cannot look learnt in every situation.
_WINDOW = {"cue": 160, "memory": 450}
_EPISODES = 16
#: The share of the steps in an expert's stored data that surely have the best action.
_EXPERT_SHARE = 0.6
#: An offline algorithm must have the best actions after this many iterations in a row.
_OFFLINE_WINDOW = 3


def _share(chosen: Any, action: list[float]) -> float:
    return float(np.mean(np.abs(chosen - action).max(axis=1) <= ACTION_TOLERANCE))


def _is_continuous(task: Task) -> bool:
    return ACTIONS[task["actions"]]["kind"] == "Box"


def _action_stats(task: Task, steps: Iterable[LoggedStep]) -> list[ActionStats]:
    groups = defaultdict(list)
    for step in steps:
        groups[step.situation].append(step)
    stats = []
    for situation, group in sorted(groups.items()):
        chosen, best = np.array([step.chosen for step in group]), group[0].best
        if _is_continuous(task):
            usual = np.median(chosen, axis=0).tolist()
        else:
            usual = list(Counter(map(tuple, chosen.tolist())).most_common(1)[0][0])
        entry = ActionStats(
            situation=situation,
            best=best,
            usual=usual,
            usual_share=_share(chosen, usual),
            best_share=_share(chosen, best),
            count=len(group),
        )
        stats.append(entry)
    return stats


def _learnt(task: Task, steps: Iterable[LoggedStep]) -> bool:
    stats = _action_stats(task, steps)
    return bool(stats) and all(
        np.abs(np.subtract(entry["usual"], entry["best"])).max() <= ACTION_TOLERANCE
        if _is_continuous(task)
        else entry["best_share"] >= LEARNT_SHARE
        for entry in stats
        if FORGOTTEN not in entry["situation"]
    )


def _facts(task: Task, steps: Sequence[LoggedStep], window: int) -> Actions:
    space = ACTIONS[task["actions"]]
    sizes = f"{space['low']}, {space['high']}" if _is_continuous(task) else space["n"]
    return {
        "earlier": _action_stats(task, steps[-2 * window : -window]),
        "later": _action_stats(task, steps[-window:]),
        "outside": next((str(step.given) for step in steps if not step.fits), ""),
        "within_unit": all(abs(part) <= 1 for step in steps for part in step.given),
        "space": f"{space['kind']}({sizes})",
    }


def _train(training: ProbeTraining, steps: int, enough: Callable[[], bool]) -> bool:
    """Returns whether no weight has changed, in which case any best actions were luck."""
    before = digests(training.weights())
    training.train(steps, enough)
    if "stall" in training.progress or training.recipe.get("learns_on_runners"):
        return False
    after = training.weights()
    training.progress["nan_in"] = nan_in(after)
    return bool(before) and before == digests(after)


def learn(recipe: Recipe, seed: int, steps: int) -> Actions:
    with start_training(recipe, seed) as training:
        task, taken = training.task, training.steps
        window = _WINDOW[task["kind"]]

        def enough() -> bool:
            return len(taken) >= window and _learnt(task, taken[-window:])

        stood_still = _train(training, steps, enough)
    return {**_facts(task, taken, window), **training.progress, "weights_stood_still": stood_still}


def _stored_episodes(world: CueWorld, expert: bool, seed: int) -> list[dict[str, Any]]:
    """Episodes as RLlib's columns. Without `expert`, only the rewards tell the best action."""
    rng = np.random.RandomState(seed)

    def choose() -> Any:
        (best,) = world.situation()[1]
        copied = expert and rng.uniform() < _EXPERT_SHARE
        if world.actions["kind"] == "Box":
            return np.array([2 * best - 1 if copied else rng.uniform(-1, 1)], np.float32)
        return int(best if copied else rng.randint(world.actions["n"]))

    return [play_episode(world, n, world.reset(seed=seed + n)[0], choose) for n in range(_EPISODES)]


def learn_offline(recipe: Recipe, seed: int, steps: int) -> Actions:
    """After each iteration the policy is asked for its best action on each cue.

    This serves a user's class too, whose exploration is unknown. It gets no stored episodes.
    """
    task = cast(Task, recipe["env_config"])
    world, answers = CueWorld(task), []
    window = _OFFLINE_WINDOW * len(world.cues())
    episodes = _stored_episodes(world, task["expert"], seed) if recipe["offline"] else None
    with start_training(recipe, seed, episodes) as training:

        def enough() -> bool:
            for cue in world.cues():
                action = training.agent.act(world.show(cue))
                (chosen, fits), given = world.scaled(action), np.reshape(action, -1).tolist()
                answers.append(LoggedStep("", 1, *world.situation(), chosen, given, fits, 0.0, ""))
            stats = _action_stats(task, answers[-window:])
            return len(answers) >= window and all(entry["best_share"] == 1 for entry in stats)

        stood_still = _train(training, steps, enough)
    facts = _facts(task, answers, window)
    facts["outside"] = facts["outside"] or _facts(task, training.steps, 1)["outside"]
    return {**facts, **training.progress, "weights_stood_still": stood_still}
