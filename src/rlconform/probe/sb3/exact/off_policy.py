"""DQN, DDPG, TD3 and SAC, with the rules that their settings describe."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import numpy as np
import torch

from ...envs.numbered import Step
from ...observe.exact.tally import Tally
from ...observe.exact.training import Replay, Targets
from ...observe.rules.actor_critic import SAC, TD3
from ...observe.rules.q_learning import DQN
from ...observe.rules.rule import Batch, Rule
from ...protocol import Recipe, Settings
from . import hindsight, networks
from .training import Sb3Training


class OffPolicyTraining(Sb3Training):
    steps_in_turn = True

    def __init__(self, recipe: Recipe, model: Any, settings: Settings) -> None:
        super().__init__(recipe, model, settings)
        self.replay = Replay(settings["gamma"], settings.get("n_steps", 1))
        self._hindsight = settings["replay_buffer_class"] and settings["replay_buffer_kwargs"]

    def run(self, before_update: Callable[[Batch], None]) -> None:
        sample = self.model.replay_buffer.sample

        def watched(*given: Any, **options: Any) -> Any:
            rows = sample(*given, **options)
            discounts = getattr(rows, "discounts", None)
            if discounts is None:
                discounts = torch.full_like(rows.rewards, self.settings["gamma"])
            before_update(
                Batch(
                    observations=rows.observations,
                    actions=rows.actions,
                    rewards=rows.rewards.flatten(),
                    next_observations=rows.next_observations,
                    terminated=rows.dones.flatten(),
                    discounts=discounts.flatten(),
                )
            )
            return rows

        self.model.replay_buffer.sample = watched
        self.model.learn(self.total)

    def as_learnt(self, steps: list[Step], taken: int) -> list[Step]:
        """The buffer holds raw steps, which are normalised when they are drawn."""
        if not (self.settings["replay_buffer_kwargs"] or {}).get("handle_timeout_termination", 1):
            steps = [step._replace(terminated=step.ended) for step in steps]
        normaliser = self.normaliser(steps[:taken])
        return self.shaped(normaliser.applied(steps) if normaliser else steps)

    def relabelled(self, step: Step, episode: list[Step], observation: Any, tally: Tally) -> Step:
        if not self._hindsight:
            return step
        return hindsight.relabelled(self._hindsight, step, episode, observation, tally)

    def to_environment(self, action: Any) -> Any:
        space = self.model.action_space
        if not hasattr(space, "high"):
            return action
        return space.low + (action + 1) / 2 * (space.high - space.low)

    def compare_more(self, tally: Tally, batches: Sequence[Batch]) -> None:
        super().compare_more(tally, batches)
        settings, period = self.settings, self.settings["train_freq"] * self.copies
        turns = sum(n > settings["learning_starts"] for n in range(period, self.total + 1, period))
        each = period if settings["gradient_steps"] < 0 else settings["gradient_steps"]
        tally.compare("number of updates", "", len(batches), turns * each)
        for batch in batches:
            tally.compare("batch size", "", len(batch), settings["batch_size"])
            if self._hindsight:
                hindsight.compare_share(self._hindsight, self.log.steps(), batch, tally)


class DQNTraining(OffPolicyTraining):
    def __init__(self, recipe: Recipe, model: Any, settings: Settings) -> None:
        super().__init__(recipe, model, settings)
        policy = model.policy
        self.networks, self.optimizers = networks.q_network(policy), {"critic": policy.optimizer}
        pairs, period = [(policy.q_net, policy.q_net_target)], settings["target_update_interval"]
        self.targets = Targets(pairs, settings["tau"], period, "steps", buffer_rate=1)

    def rule(self) -> Rule:
        return DQN(loss="huber", gradient_limit=self.settings["max_grad_norm"])

    def compare_more(self, tally: Tally, batches: Sequence[Batch]) -> None:
        super().compare_more(tally, batches)
        first, last = (self.settings[f"exploration_{end}_eps"] for end in ("initial", "final"))
        for done in (0.1, 0.4, 0.9):
            right = np.interp(done, [0, self.settings["exploration_fraction"]], [first, last])
            found = self.model.exploration_schedule(1 - done)
            tally.compare("exploration rate", f"the point {done:.0%} into training", found, right)
        tally.compare("exploration rate", "the last step", self.model.exploration_rate, last)


class TD3Training(OffPolicyTraining):
    def __init__(self, recipe: Recipe, model: Any, settings: Settings) -> None:
        super().__init__(recipe, model, settings)
        policy, delay = model.policy, settings.get("policy_delay", 1)
        self.networks = networks.deterministic_actor(policy, settings)
        self.optimizers = {"actor": policy.actor.optimizer, "critic": policy.critic.optimizer}
        self.delays = {"actor": delay}
        pairs = [(policy.actor, policy.actor_target), (policy.critic, policy.critic_target)]
        self.targets = Targets(pairs, settings["tau"], delay, "updates", buffer_rate=1)

    def rule(self) -> Rule:
        if "policy_delay" not in self.settings:  # DDPG
            return TD3()
        noise, limit = self.settings["target_policy_noise"], self.settings["target_noise_clip"]
        return TD3(noise=noise, noise_limit=limit)

    def explored(self, step: Step, action: Any) -> Any:
        """The recipe's noise has no random part, and starts anew with each episode."""
        if self.log.script.taken_before(step) * self.copies < self.settings["learning_starts"]:
            return None  # its action is random
        noise = self.settings["action_noise"]
        return np.clip(action + (noise.after(step.number + 1) if noise else 0), -1, 1)


class SACTraining(OffPolicyTraining):
    def __init__(self, recipe: Recipe, model: Any, settings: Settings) -> None:
        super().__init__(recipe, model, settings)
        self.networks, policy = networks.soft_actor(model, settings), model.policy
        self.optimizers = {"actor": policy.actor.optimizer, "critic": policy.critic.optimizer}
        pairs, period = [(policy.critic, policy.critic_target)], settings["target_update_interval"]
        self.targets = Targets(pairs, settings["tau"], period, "updates", buffer_rate=1)
        self._is_learnt = isinstance(settings["ent_coef"], str)
        if self._is_learnt:
            self.extras = {"log_ent_coef": model.log_ent_coef}
            self.optimizers = {**self.optimizers, "temperature": model.ent_coef_optimizer}
            self.networks.parts["temperature"] = [model.log_ent_coef]
            self._first_temperature = self._temperature()

    def _temperature(self) -> float:
        return float(self.model.log_ent_coef.detach().exp())

    def rule(self) -> Rule:
        if not self._is_learnt:
            return SAC(loss_factor=0.5, temperature=self.settings["ent_coef"])
        aim = self.settings["target_entropy"]
        aim = -np.prod(self.model.action_space.shape) if aim == "auto" else aim
        return SAC(loss_factor=0.5, temperature=self._temperature(), target_entropy=float(aim))

    def compare_more(self, tally: Tally, batches: Sequence[Batch]) -> None:
        super().compare_more(tally, batches)
        if self._is_learnt and "saved_with" not in self.recipe:
            right = float(self.settings["ent_coef"].partition("_")[2] or 1)
            tally.compare("first temperature", "", self._first_temperature, right)
