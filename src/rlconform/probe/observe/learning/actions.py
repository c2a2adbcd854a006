"""Reads which actions an environment is given, while an algorithm learns the best ones."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any, Callable, Iterable, Sequence, cast

import numpy as np

from ...envs.probe_environments import ACTIONS, Cue, play_episode
from ...protocol import Recipe
from ...protocol.learning import ACTION_TOLERANCE, FORGOTTEN, LEARNT_SHARE, Actions, Habit, Lesson
from ..digest import digests, nan_in
from .training import Step, Training, start_training

#: The steps of one spell: enough that chance cannot look like a habit in every situation.
_SPELL = {"cue": 160, "memory": 450}
_EPISODES = 16
#: How often the stored data has the best action where it is to be copied.
_EXPERT_SHARE = 0.6
#: An offline algorithm must have the best actions after this many iterations in a row.
_OFFLINE_SPELL = 3


def _share(chosen: Any, action: list[float]) -> float:
    return float(np.mean(np.abs(chosen - action).max(axis=1) <= ACTION_TOLERANCE))


def _habits(steps: Iterable[Step], continuous: bool) -> list[Habit]:
    groups = defaultdict(list)
    for step in steps:
        groups[step.situation].append(step)
    habits = []
    for situation, group in sorted(groups.items()):
        chosen, best = np.array([step.chosen for step in group]), group[0].best
        if continuous:
            usual = np.median(chosen, axis=0).tolist()
        else:
            usual = list(Counter(map(tuple, chosen.tolist())).most_common(1)[0][0])
        habit = Habit(
            situation=situation,
            best=best,
            usual=usual,
            usual_share=_share(chosen, usual),
            best_share=_share(chosen, best),
            count=len(group),
        )
        habits.append(habit)
    return habits


def _learnt(habits: list[Habit], continuous: bool) -> bool:
    return bool(habits) and all(
        np.abs(np.subtract(habit["usual"], habit["best"])).max() <= ACTION_TOLERANCE
        if continuous
        else habit["best_share"] >= LEARNT_SHARE
        for habit in habits
        if FORGOTTEN not in habit["situation"]
    )


def _facts(lesson: Lesson, steps: Sequence[Step], spell: int) -> Actions:
    space = ACTIONS[lesson["actions"]]
    continuous = space["kind"] == "Box"
    sizes = f"{space['low']}, {space['high']}" if continuous else space["n"]
    return {
        "earlier": _habits(steps[-2 * spell : -spell], continuous),
        "later": _habits(steps[-spell:], continuous),
        "outside": next((str(step.given) for step in steps if not step.fits), ""),
        "within_unit": all(abs(part) <= 1 for step in steps for part in step.given),
        "space": f"{space['kind']}({sizes})",
    }


def _train(training: Training, steps: int, enough: Callable[[], bool]) -> bool:
    """Returns whether every weight stood still, in which case the best actions were mere luck."""
    before = digests(training.weights())
    training.train(steps, enough)
    if "stall" in training.progress or training.recipe.get("learns_on_runners"):
        return False
    after = training.weights()
    training.progress["nan_in"] = nan_in(after)
    return bool(before) and before == digests(after)


def learn(recipe: Recipe, seed: int, steps: int) -> Actions:
    with start_training(recipe, seed) as training:
        lesson, taken = training.lesson, training.steps
        spell, continuous = _SPELL[lesson["kind"]], "box" in lesson["actions"]

        def enough() -> bool:
            return len(taken) >= spell and _learnt(_habits(taken[-spell:], continuous), continuous)

        stood_still = _train(training, steps, enough)
    return {**_facts(lesson, taken, spell), **training.progress, "weights_stood_still": stood_still}


def _stored_episodes(world: Cue, expert: bool, seed: int) -> list[dict[str, Any]]:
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
    lesson = cast(Lesson, recipe["env_config"])
    world, answers = Cue(lesson), []
    spell = _OFFLINE_SPELL * len(world.cues())
    episodes = _stored_episodes(world, lesson["expert"], seed) if recipe["offline"] else None
    with start_training(recipe, seed, episodes) as training:

        def enough() -> bool:
            for cue in world.cues():
                action = training.agent.act(world.show(cue))
                (chosen, fits), given = world.counted(action), np.reshape(action, -1).tolist()
                answers.append(Step("", 1, *world.situation(), chosen, given, fits, 0.0, ""))
            habits = _habits(answers[-spell:], "box" in lesson["actions"])
            return len(answers) >= spell and all(habit["best_share"] == 1 for habit in habits)

        stood_still = _train(training, steps, enough)
    facts = _facts(lesson, answers, spell)
    facts["outside"] = facts["outside"] or _facts(lesson, training.steps, 1)["outside"]
    return {**facts, **training.progress, "weights_stood_still": stood_still}
