"""What VecNormalize should make of the steps, by its manual. All copies step together."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...envs.numbered import Script, Step, by_copy, mapped
from ...observe.exact.preprocessing import Moments, changed
from ...protocol import Settings


class Normaliser:
    def __init__(self, settings: Settings, script: Script, steps: list[Step]) -> None:
        """Takes in the steps. `as_acted` has each as it was normalised at its own time."""
        self._settings = settings
        self.observations = mapped(lambda _: Moments(), steps[0].observation)
        self.returns, acted = Moments(), {}
        copies = by_copy(steps)
        self._add([copy[0].observation for copy in copies])
        returns = np.zeros(len(copies))
        for together in zip(*copies):
            seen = [self.observation(step.observation) for step in together]
            # After an episode's end, the next one's first observation is counted, and not the last.
            self._add([script.next_start(s) if s.ended else s.following for s in together])
            returns = returns * settings["gamma"] + [step.reward for step in together]
            self.returns.add(returns)
            returns = returns * [not step.ended for step in together]
            for step, observation in zip(self.applied(list(together)), seen):
                acted[step.key] = step._replace(observation=observation)
        self.as_acted = [acted[step.key] for step in steps]

    def _add(self, observations: list[Any]) -> None:
        mapped(lambda moments, *rows: moments.add(rows), self.observations, *observations)

    def observation(self, observation: Any) -> Any:
        limit = self._settings["clip_obs"]
        return mapped(
            lambda moments, part: moments.standardised(part).clip(-limit, limit),
            self.observations,
            observation,
        )

    def applied(self, steps: list[Step]) -> list[Step]:
        """The steps under the statistics as they are now."""
        limit = self._settings["clip_reward"]
        return [
            step._replace(reward=float(np.clip(self.returns.scaled(step.reward), -limit, limit)))
            for step in changed(steps, self.observation)
        ]
