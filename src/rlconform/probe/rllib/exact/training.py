"""An algorithm of RLlib in a watched training."""

from __future__ import annotations

from typing import Any, Callable, Mapping, Sequence

import numpy as np

from ...envs.numbered import Script, Step, StepLog, by_copy, by_episode, flat
from ...envs.spaces import make_space
from ...observe.exact.preprocessing import changed, with_frames
from ...observe.exact.tally import Tally
from ...observe.exact.training import Evaluation, Replay, Targets, Training
from ...observe.rules.advantages import GAE
from ...observe.rules.rule import Batch, Rule
from ...observe.training import OutOfTime, time_limit
from ...protocol import Recipe, Settings
from ..agent import RllibAgent
from .batches import batch_of
from .figures import Report, compare_figures, ended_episodes, return_of
from .filters import WatchedFilters, counts_in
from .learners import LearnerParts
from .policies import PolicyParts
from .rules import Now, rule_of

_ON_VTRACE = ("IMPALA", "APPO")
#: What the manual multiplies the KL coefficient by, where the KL is far above or below its target.
_KL_RAISED, _KL_LOWERED = 1.5, 0.5


class LearnerTraining(Training):
    """The learner's side, which the offline algorithms share."""

    def __init__(
        self, recipe: Recipe, settings: Settings, parts: LearnerParts | PolicyParts
    ) -> None:
        """`settings` come from the recipe and the defaults, and never from the algorithm."""
        self.recipe, self.settings, self._parts = recipe, settings, parts
        self.name = recipe["algorithm"]
        self.log = StepLog(recipe["env_config"])
        self.log.forget()
        self.space = make_space(self.log.script.actions)
        self.modules, self.extras, self.networks = parts.modules, parts.extras, parts.networks
        self.optimizers = parts.optimizers
        self.asynchronous, self.begun = self.name in _ON_VTRACE, 0
        self._rules: list[Rule] = []
        if self.name in ("PPO", "A2C", "MARWIL"):
            self.gae = GAE(gamma=settings["gamma"], lam=settings["lambda_"])
        if parts.pairs:
            period = None if self.asynchronous else settings["target_network_update_freq"]
            self.targets = Targets(parts.pairs, settings.get("tau", 1.0), period, "steps")
        self.delays = {"actor": settings.get("policy_delay", 1)}

    def watch(self, before_update: Callable[[Batch], None]) -> None:
        fragment = self.settings["rollout_fragment_length"] if self.asynchronous else None

        def begin(columns: Mapping[str, Any]) -> bool:
            if self.asynchronous and self.begun >= self.recipe["updates"]:
                return False
            self.begun += 1
            batch = batch_of(columns, self.settings, fragment)
            if fragment and batch.old_log_prob is None:  # APPO's policy computes it again
                acted = self.networks.distribution(batch.old_inputs, None)
                batch.old_log_prob = acted.log_prob(batch.actions)
            before_update(batch)
            return True

        self._parts.watch(begin)

    def rule(self) -> Rule:
        held = self._parts.coefficients()
        if self.networks.log_temperature is not None:
            held["temperature"] = float(self.networks.log_temperature.detach().exp())
        now = Now(self._parts.on_learner, self.space, self.begun, **held)
        self._rules.append(rule_of(self.name, self.settings, now))
        return self._rules[-1]

    def tensors(self) -> dict[str, Any]:
        """DDPG's policy keeps the bounds of its actions as parameters."""
        return {name: t for name, t in super().tensors().items() if "_squashed." not in name}

    def rate(self, optimizer: str) -> float:
        return self._parts.rates[optimizer]

    def compare_more(self, tally: Tally, batches: Sequence[Batch]) -> None:
        if "saved_with" in self.recipe:
            return
        if "temperature" in self.networks.parts:
            found = vars(self._rules[0])["temperature"]
            tally.compare("first temperature", "", found, self.settings["initial_alpha"])
        if self.name == "PPO":  # the recipes' targets are far from any KL that occurs
            found = list(dict.fromkeys(vars(rule)["kl_weight"] for rule in self._rules))
            factor = _KL_RAISED if self.settings["kl_target"] < 1 else _KL_LOWERED
            right = self.settings["kl_coeff"] * factor ** np.arange(max(len(found), 2))
            tally.compare("KL coefficient", "each iteration", found, right)


class AlgorithmTraining(LearnerTraining):
    def __init__(self, recipe: Recipe, settings: Settings, algorithm: Any) -> None:
        self._agent = RllibAgent(algorithm, recipe.get("policies"))
        name = recipe.get("policies", ["default_policy"])[0]
        learner = getattr(getattr(algorithm, "learner_group", None), "_learner", None)
        space = make_space(Script(recipe["env_config"]).actions)
        parts = (
            LearnerParts(learner, name, settings, space)
            if learner
            else PolicyParts(algorithm.get_policy(name), settings, space)
        )
        super().__init__(recipe, settings, parts)
        self._config, self._filters = recipe["env_config"], WatchedFilters()
        self.iteration_starts: list[int] = []
        self._reports: list[Report] = []
        self._agents = 2 if "policies" in recipe else 1
        self.values_in_training_mode = self._agent.on_modules
        self.steps_ahead = not self._agent.on_modules
        if self.name == "PPO":
            epochs = settings.get("num_epochs") or settings["num_sgd_iter"]
            # Its minibatches run on into the next epoch, so some rows get one turn more.
            self.standardises_rollout, self.uses = True, range(epochs, epochs + 2)
        if parts.pairs and not self.asynchronous:
            buffer = settings["replay_buffer_config"]
            is_prioritised = "Prioritized" in str(buffer["type"])
            exponent = buffer.get("alpha", 0) * buffer.get("beta", 0) * is_prioritised
            self.replay = Replay(settings["gamma"], settings.get("n_step", 1), exponent)

    def run(self, before_update: Callable[[Batch], None]) -> None:
        self.watch(before_update)
        is_late = time_limit()
        least = 1 if "varied" in self.recipe else 2  # a coefficient changes between two iterations
        with self._filters.watching():
            while self.begun < self.recipe["updates"] or len(self.iteration_starts) < least:
                self.iteration_starts.append(len(self.log.steps()))
                self._agent.train(0)
                figures = {**self._agent.figures(), **self._agent.module_returns()}
                self._reports.append(Report(figures, self.handed_over(self.log.steps())))
                if is_late():
                    raise OutOfTime
        if self.asynchronous:
            self._agent.settle()

    def as_acted(self, steps: list[Step]) -> list[Step]:
        return self._shaped(
            self._filters.applied(steps) if self._config.get("normalize") else steps
        )

    def _shaped(self, steps: list[Step]) -> list[Step]:
        if isinstance(steps[0].observation, dict):
            steps = changed(steps, flat)
        frames = self._config.get("frame_stack")
        return with_frames(steps, frames) if frames else steps

    def to_environment(self, action: Any) -> Any:
        """By default a policy's actions from -1 to 1 are stretched to the bounds, and clipped."""
        if not hasattr(self.space, "high"):
            return action
        low, high = self.space.low, self.space.high
        return np.clip(low + (action + 1) / 2 * (high - low), low, high)

    def evaluate(self) -> Evaluation | None:
        if not self.settings["evaluation_interval"]:
            return None
        log = StepLog(self.settings["evaluation_config"]["env_config"])
        log.forget()
        result = self._agent.algorithm.evaluate()
        result = result.get("env_runners") or result.get("evaluation") or result
        reported = result.get("episode_return_mean", result.get("episode_reward_mean"))
        steps = log.steps()
        right = float(np.mean([*map(return_of, ended_episodes(steps, self._agents))]))
        if self._config.get("normalize"):  # by default the filter goes on learning in evaluation
            return Evaluation(changed(steps, lambda _: None), reported, right)
        return Evaluation(self._shaped(steps), reported, right)

    def compare_more(self, tally: Tally, batches: Sequence[Batch]) -> None:
        super().compare_more(tally, batches)
        steps = self.log.steps()
        if self._config.get("normalize"):
            self._compare_statistics(self.handed_over(steps), tally)
        # An asynchronous algorithm's figures lag, and a restored one's go on from its checkpoint.
        if self.asynchronous or "saved_with" in self.recipe:
            return
        smoothing = self.recipe["config"].get("metrics_num_episodes_for_smoothing")
        compare_figures(self._reports, self._agents, smoothing, tally)

    def _compare_statistics(self, steps: list[Step], tally: Tally) -> None:
        lasts = [copy[-1] for copy in by_copy(steps)]
        starts = [self.log.script.next_start(step) for step in lasts if step.ended]
        if not self.recipe["runners"]:
            return self._filters.compare_counts(steps, starts, tally)
        least = len(steps) + len(by_episode(steps))
        for counts in self._agent.on_remote_runners(counts_in):
            holds = least <= sum(counts) <= least + len(starts)
            found, right = f"{sum(counts)} observations", f"{least}"
            tally.expect("statistics", holds, "a remote runner's filter", found, right)
