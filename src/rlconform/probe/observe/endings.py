"""Plays the user's environment to see how its episodes end, and what its wrappers pass on."""

from __future__ import annotations

import time
from typing import Any, Iterator, Sequence

import numpy as np

from ..envs.agents import Agents
from ..envs.gym_api import OLD_GYM, gym
from ..envs.scripted import ALL, EPISODES, end_of, random_reward
from ..envs.user import make
from ..protocol import Settings
from ..protocol.scripted import TERMINATED, TRUNCATED, WIDE, Endings, Passage
from ..runtime.exceptions import Missing, stage
from ..runtime.import_paths import inside
from .episodes import Player

_EPISODES, _MOST_STEPS, _MOST_SECONDS = 12, 20_000, 5
_SCRIPTED_STEPS = 96


def _steps(agents: Agents) -> Iterator[tuple[int, str]]:
    """Plays at random for ever. Yields each step's number in its episode, and its end if any."""
    player, options = Player(agents, 0), {"seed": 0}
    while True:
        (observations, infos), length, end = agents.env.reset(**options), 0, ""
        options.clear()
        finished: set[Any] = set()
        while not end:
            observation_of, info_of = agents.split(observations), agents.split(infos)
            waiting = sorted(observation_of.keys() - finished, key=str)
            actions = {a: player.action(a, observation_of[a], info_of.get(a)) for a in waiting}
            observations, _, *flags, infos = agents.env.step(agents.joined(actions))
            finished |= agents.flagged(flags)
            length, end = length + 1, _end(agents, *flags)
            yield length, end


def _end(agents: Agents, *flags: Any) -> str:
    return end_of(*(flag.get(ALL) if agents.host else flag for flag in flags))


def _layers(agents: Agents) -> list[Any]:
    """The innermost environment, and then each wrapper around it."""
    layers = [agents.env]
    while isinstance(inner := vars(layers[0]).get("env"), gym.Env):
        if Agents(inner).host is not agents.host:
            break
        layers.insert(0, inner)
    return layers


def _passages(agents: Agents, layers: list[Any]) -> list[Passage]:
    """Replaces the innermost layer's rewards and ends, and records what each layer passes on."""
    rng, passages = np.random.default_rng(0), []
    episode, length, acting = 0, 0, False
    #: The reward of the present action, until it is paid. A wrapper may take several inner steps
    #: for one action, and only the first gets it. Steps that it takes in a reset are left alone.
    unpaid: list[float] = []
    #: For each layer, the sum of its rewards and its last end during the present action.
    seen: dict[int, tuple[float, str]] = {}

    def scripted(observations: Any, rewards: Any, *flags: Any) -> tuple[Any, ...]:
        if not acting:
            return (observations, rewards, *flags)
        last, end = EPISODES[episode % len(EPISODES)]
        paid = dict.fromkeys(agents.split(observations), unpaid.pop() if unpaid else 0.0)
        if length >= last or _end(agents, *flags):
            ending = [*paid, ALL]
            flags = tuple(
                agents.joined(dict.fromkeys(ending, end == kind))
                for kind in (TERMINATED, TRUNCATED)
            )
        return (observations, agents.joined(paid), *flags)

    def watch(depth: int, step: Any) -> Any:
        def watched(action: Any) -> Any:
            nonlocal acting, length
            if depth == len(layers) - 1:
                acting, length, unpaid[:] = True, length + 1, [random_reward(rng, WIDE)]
                seen.clear()
            *results, infos = step(action)
            results = results if depth else list(scripted(*results))
            reward = float(np.mean([*agents.split(results[1]).values()] or [0]))
            seen[depth] = seen.get(depth, (0.0, ""))[0] + reward, _end(agents, *results[2:])
            acting = acting and depth < len(layers) - 1
            return (*results, infos)

        return watched

    for depth, layer in enumerate(layers):
        layer.step = watch(depth, layer.step)
    for _, (_, end) in zip(range(_SCRIPTED_STEPS), _steps(agents)):
        if len(seen) == len(layers):
            rewards, ends = zip(*(seen[depth] for depth in range(len(layers))))
            passages.append(Passage(episode=episode, rewards=list(rewards), ends=list(ends)))
        if end:
            episode, length = episode + 1, 0
    return passages


def play(
    name: str,
    config: Settings,
    folder: str,
    imports: Sequence[str] = (),
    layouts: dict[str, str] | None = None,
) -> Endings:
    if OLD_GYM:
        raise Missing("gymnasium", "Gym's environments do not tell a truncation from an end", "")
    with inside(folder), stage("environment"):
        agents = Agents(make(name, config, folder, imports), layouts)
        episodes, deadline = [], time.monotonic() + _MOST_SECONDS
        for _, (length, end) in zip(range(_MOST_STEPS), _steps(agents)):
            episodes += [(length, end)] if end else []
            if len(episodes) == _EPISODES or time.monotonic() > deadline:
                break
        layers = _layers(agents)
        passages = _passages(agents, layers) if len(layers) > 1 else []
        getattr(agents.env, "close", bool)()
    wrappers = [type(layer).__name__ for layer in layers[1:]]
    return Endings(episodes=episodes, wrappers=wrappers, passages=passages)
