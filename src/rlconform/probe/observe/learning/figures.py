"""Collects the metrics that an algorithm reports, and those that its environments logged."""

from __future__ import annotations

from collections import defaultdict
from statistics import mean

from ...protocol import Recipe
from ...protocol.learning import COUNTED_SHARE, COUNTS, Figures
from .training import LoggedStep, ProbeTraining, start_training


def _episodes(stream: list[LoggedStep]) -> list[list[LoggedStep]]:
    """Splits steps into episodes. Drops those that a reset broke off, but keeps the last."""
    episodes: list[list[LoggedStep]] = []
    for step in stream:
        if step.age == 1 or not episodes:
            if episodes and not episodes[-1][-1].ending:
                episodes.pop()
            episodes.append([])
        episodes[-1].append(step)
    return episodes


def _true_figures(training: ProbeTraining) -> dict[str, float]:
    """All finished episodes of an agent are alike, so it does not matter which a mean covers."""
    by_agent: defaultdict[str, list[list[LoggedStep]]] = defaultdict(list)
    for stream in training.streams.values():
        for episode in _episodes(stream):
            by_agent[episode[0].agent].append(episode)
    finished = {agent: [e for e in all_ if e[-1].ending] for agent, all_ in by_agent.items()}
    if not (finished and all(finished.values())):
        return {}
    returns = {agent: mean(sum(s.reward for s in e) for e in es) for agent, es in finished.items()}
    steps = {agent: sum(map(len, episodes)) for agent, episodes in by_agent.items()}
    given = {f"{kind} return": sum(returns.values()) for kind in ("mean", "least", "greatest")}
    given["mean length"] = max(mean(map(len, episodes)) for episodes in finished.values())
    given.update({"steps": max(steps.values()), "episodes": min(map(len, finished.values()))})
    if len(by_agent) > 1:
        given["steps of all agents"] = sum(steps.values())
        for agent in by_agent:
            given.update({f"return of {agent}": returns[agent], f"steps of {agent}": steps[agent]})
    return given


def count(recipe: Recipe, seed: int, steps: int) -> Figures:
    reported: dict[str, float] = {}
    with start_training(recipe, seed) as training:
        training.after_iteration = lambda: reported.update(training.agent.figures())
        training.train(steps)

        def caught_up() -> bool:
            """An asynchronous algorithm's counts lag, by a share that shrinks as it trains."""
            given = _true_figures(training)
            counts = [name for name in given if name.startswith(COUNTS) and name in reported]
            return "mean return" in reported and all(
                reported[name] >= COUNTED_SHARE * given[name] for name in counts
            )

        if (recipe["threaded"] or recipe.get("learns_on_runners")) and not caught_up():
            training.train(20 * max(steps, training.progress["steps"]), caught_up)
    given, streams = _true_figures(training), len(training.streams)
    return {**training.progress, "reported": reported, "given": given, "streams": streams}
