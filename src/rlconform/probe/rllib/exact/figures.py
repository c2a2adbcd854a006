"""Compares the returns and lengths in RLlib's results with those of the episodes."""

from __future__ import annotations

import itertools
from typing import Any, Callable, List, NamedTuple

import numpy as np

from ...envs.numbered import Step, by_episode
from ...observe.exact.tally import Tally, matches

#: The steps of each agent.
Episode = List[List[Step]]
_QUANTITIES = {
    "mean return": "reported returns",
    "mean length": "reported lengths",
    "module return": "reported return of a module",
}


class Report(NamedTuple):
    """One iteration's figures, and all steps up to its end."""

    figures: dict[str, float]
    steps: list[Step]


def ended_episodes(steps: list[Step], agents: int) -> list[Episode]:
    joined: dict[tuple[int, int], Episode] = {}
    for own in by_episode(steps):
        joined.setdefault((own[0].copy // agents, own[0].episode), []).append(own)
    return [episode for episode in joined.values() if all(own[-1].ended for own in episode)]


def return_of(episode: Episode) -> float:
    return sum(step.reward for steps in episode for step in steps)


def _length_of(episode: Episode) -> float:
    return max(map(len, episode))


def compare_figures(
    reports: list[Report], agents: int, smoothing: int | None, tally: Tally
) -> None:
    """`smoothing` is the row's own window. Each version smooths in a way of its own."""
    seen: list[Episode] = []
    for number, (figures, steps) in enumerate(reports, 1):
        known, where = {episode[0][0].key for episode in seen}, f"iteration {number}"
        if not (new := [e for e in ended_episodes(steps, agents) if e[0][0].key not in known]):
            continue
        if smoothing == 1:
            _compare_latest(figures, new, where, tally)
        elif not seen:
            _compare_means(figures, new, where, tally)
        elif smoothing:
            found, right = figures["mean return"], np.mean([*map(return_of, seen + new)])
            holds = matches(found, right) or not matches(found, np.mean([*map(return_of, new)]))
            mistake = "only the last iteration's episodes count"
            tally.expect("smoothed return", holds, where, found, right, mistake)
        seen += new


def _compare_latest(
    figures: dict[str, float], new: list[Episode], where: str, tally: Tally
) -> None:
    """With a window of 1, the manual promises the latest episode, or all of this iteration."""
    found, returns = figures.get("mean return", np.nan), [*map(return_of, new)]
    right = np.mean(returns) if matches(found, np.mean(returns)) else returns[-1]
    ends = [sum(step.reward for own in new[-1] for step in own[n:]) for n in range(1, 6)]
    mistake = "the rewards of an episode's earlier rollout fragments are left out"
    usual = {mistake: min(ends, key=lambda end: abs(end - found))}
    tally.compare("reported returns", where, found, right, usual)


def _compare_means(figures: dict[str, float], new: list[Episode], where: str, tally: Tally) -> None:
    for name, found in figures.items():
        if quantity := _QUANTITIES.get(name.partition(" of ")[0]):
            measure = _length_of if "length" in name else return_of
            right = np.mean([*map(measure, new)])
            tally.compare(quantity, where, found, right, _usual_means(measure, new))


def _usual_means(measure: Callable[[Episode], float], episodes: list[Episode]) -> dict[str, Any]:
    copies = itertools.groupby(episodes, lambda episode: episode[0][0].copy)
    means = [np.mean([*map(measure, own)]) for _, own in copies]
    of_agents = np.array([[measure([steps]) for steps in episode] for episode in episodes])
    return {
        "each runner's mean counts alike, however many episodes it has": np.mean(means),
        "it is the mean of its agents', and not their sum": of_agents.mean(),
        "it is one agent's, and not the sum of all": of_agents[:, -1].mean(),
    }
