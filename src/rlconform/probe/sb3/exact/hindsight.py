"""Hindsight experience replay (Andrychowicz et al. 2017): some rows get a goal that was reached."""

from __future__ import annotations

from typing import Any

from ...envs.numbered import Step
from ...envs.numbered_gym import goal_reward
from ...observe.exact.preprocessing import changed
from ...observe.exact.tally import Tally, matches
from ...observe.rules.rule import Batch
from ...protocol import Settings


def relabelled(
    settings: Settings, step: Step, episode: list[Step], observation: Any, tally: Tally
) -> Step:
    """The step as it should be with the goal that its row has."""
    goal = observation["desired_goal"]
    if matches(goal, step.observation["desired_goal"]):
        return step
    strategy = settings["goal_selection_strategy"]
    allowed = {"future": episode[step.number :], "final": episode[-1:], "episode": episode}
    holds = any(matches(goal, later.following["achieved_goal"]) for later in allowed[strategy])
    right = f"one that its episode reached, by the strategy {strategy!r}"
    tally.expect("hindsight goal", holds, step.place, goal, right)
    (step,) = changed([step], lambda seen: {**seen, "desired_goal": goal})
    return step._replace(reward=float(goal_reward(step.following["achieved_goal"], goal)))


def compare_share(settings: Settings, steps: list[Step], batch: Batch, tally: Tally) -> None:
    own = [step.observation["desired_goal"] for step in steps if step.number == 0]
    goals = batch.observations["desired_goal"].numpy()
    found = sum(not any(matches(goal, one) for one in own) for goal in goals)
    share = settings["n_sampled_goal"] / (settings["n_sampled_goal"] + 1)
    tally.compare("number of hindsight rows", "", found, int(share * len(batch)))
