"""An environment and RLModules as a team writes them: sound ones, and some with one fault each."""

import gymnasium as gym
import numpy as np
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.ppo.torch.ppo_torch_learner import PPOTorchLearner
from ray.rllib.connectors.connector_v2 import ConnectorV2
from ray.rllib.connectors.env_to_module import MeanStdFilter
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.multi_rl_module import MultiRLModule, MultiRLModuleSpec
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.multi_agent_env import make_multi_agent
from torch import nn

LOGITS = "action_dist_inputs"


class Shop(gym.Env):
    """It raises on a masked action. With `price`, its action is a Box and it has no mask."""

    def __init__(self, config):
        self.price, self.choices = config.get("price"), config.get("choices", 4)
        parts = {"stock": gym.spaces.Box(0, 1, (3,))}
        if not self.price:
            parts["action_mask"] = gym.spaces.Box(0, 1, (self.choices,))
        self.observation_space = gym.spaces.Dict(parts)
        self.action_space = (
            gym.spaces.Box(0, 1, (2,)) if self.price else gym.spaces.Discrete(self.choices)
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        return self.show(), {}

    def show(self):
        self.legal = np.float32([1, 1, *self.np_random.integers(2, size=self.choices - 2)])
        mask = {} if self.price else {"action_mask": self.legal}
        return {"stock": self.np_random.random(3, np.float32), **mask}

    def step(self, action):
        assert self.price or self.legal[action], "illegal action"
        self.age += 1
        return self.show(), 0.0, self.age >= 10, False, {}


class Sound(TorchRLModule, ValueFunctionAPI):
    outputs = 4

    def setup(self):
        self.body = nn.Sequential(nn.Linear(3, 8), nn.Tanh())
        self.pi, self.vf = nn.Linear(8, self.outputs), nn.Linear(8, 1)

    def features(self, batch):
        return self.body(batch["obs"]["stock"])

    def logits(self, batch):
        return self.pi(self.features(batch))

    def masked(self, logits, batch):
        mask = batch["obs"].get("action_mask")
        return logits if mask is None else logits.masked_fill(mask == 0, -1e9)

    def _forward(self, batch, **kwargs):
        return {LOGITS: self.masked(self.logits(batch), batch)}

    def compute_values(self, batch, embeddings=None):
        return self.vf(self.features(batch)).squeeze(-1)


# ---------------------------------------------------------------- sound, though unusual


class Regularised(Sound):
    def setup(self):
        super().setup()
        self.body.extend([nn.BatchNorm1d(8), nn.Dropout(0.3)])


class StartsAtZero(Sound):
    def setup(self):
        super().setup()
        for head in (self.pi, self.vf):
            nn.init.zeros_(head.weight), nn.init.zeros_(head.bias)


class FixedBody(Sound):
    def setup(self):
        super().setup()
        self.body.requires_grad_(False)


class NormalisedInTraining(Sound):
    def _forward_train(self, batch, **kwargs):
        return {LOGITS: self._forward(batch)[LOGITS].log_softmax(-1)}


class GivesItsBestAction(Sound):
    def _forward_inference(self, batch, **kwargs):
        return {"actions": self._forward(batch)[LOGITS].argmax(-1)}


class CriticTakesBatches(Sound):
    def compute_values(self, batch, embeddings=None):
        assert len(batch["obs"]["stock"]) > 1, "one row is no batch"
        return self.values(batch)

    def values(self, batch):
        return super().compute_values(batch)


# ---------------------------------------------------------------- one fault each


class BlindCriticTakesBatches(CriticTakesBatches):
    def values(self, batch):
        return self.vf(0 * self.features(batch)).squeeze(-1) + 0 * self.vf.weight.sum()


class DetachedCriticTakesBatches(CriticTakesBatches):
    def setup(self):
        super().setup()
        self.vf.requires_grad_(False)

    def values(self, batch):
        return super().values(batch).detach()


class DetachedPolicy(Sound):
    def logits(self, batch):
        return super().logits(batch).detach()


class DetachedCritic(Sound):
    def compute_values(self, batch, embeddings=None):
        return super().compute_values(batch).detach()


class DetachedBody(Sound):
    def features(self, batch):
        return super().features(batch).detach()


class SpareHead(Sound):
    def setup(self):
        super().setup()
        self.auxiliary = nn.Linear(8, 2)


class LayersInAList(Sound):
    def setup(self):
        super().setup()
        torch.manual_seed(0)
        self.more = [nn.Linear(8, 8)]

    def features(self, batch):
        return self.more[0](super().features(batch))


class BlindCritic(Sound):
    def compute_values(self, batch, embeddings=None):
        return self.vf(torch.ones_like(self.features(batch))).squeeze(-1)


class FlippedInference(Sound):
    def _forward_inference(self, batch, **kwargs):
        return {LOGITS: self.masked(-self.logits(batch), batch)}


class FlippedFromZero(FlippedInference, StartsAtZero):
    pass


class WorstAction(Sound):
    def _forward_inference(self, batch, **kwargs):
        return {"actions": self.masked(-self.logits(batch), batch).argmax(-1)}


class HotExploration(Sound):
    def _forward_exploration(self, batch, **kwargs):
        return {LOGITS: self.masked(self.logits(batch) / 2, batch)}


class MixesTheBatch(Sound):
    def features(self, batch):
        features = super().features(batch)
        return features + features.mean(0)


class DropoutLeftOn(Sound):
    def features(self, batch):
        return nn.functional.dropout(super().features(batch))


class NoiseLeftOn(Sound):
    def features(self, batch):
        return super().features(batch) + torch.rand(8)


class CriticTimesZero(Sound):
    def compute_values(self, batch, embeddings=None):
        return 0 * super().compute_values(batch) + batch["obs"]["stock"].sum(-1)


class ActsInTrainingMode(Regularised):
    """As every module does where RLlib does not call `eval`."""

    def forward_inference(self, batch, **kwargs):
        return self._forward_inference(batch, **kwargs)

    def forward_exploration(self, batch, **kwargs):
        return self._forward_exploration(batch, **kwargs)


class NoMask(Sound):
    def masked(self, logits, batch):
        return logits


class MultipliesByTheMask(Sound):
    def masked(self, logits, batch):
        return logits * batch["obs"]["action_mask"]


class UnmaskedTraining(Sound):
    def _forward_train(self, batch, **kwargs):
        return {LOGITS: self.logits(batch)}


class UnmaskedInference(Sound):
    def _forward_inference(self, batch, **kwargs):
        return {LOGITS: self.logits(batch)}


class ManyActions(Sound):
    outputs = 200


class OneOfManyUnmasked(ManyActions):
    """Action 2 is seldom taken, but is a thousandth as likely as the others where it is masked."""

    def masked(self, logits, batch):
        masked = super().masked(logits, batch).clone()
        masked[..., 2] = logits[..., 2] - 7
        return masked


class NanInBatches(Sound):
    def _forward_inference(self, batch, **kwargs):
        best = self.logits(batch)[..., :2]
        return {"actions": best if len(best) == 1 else best * float("nan")}


class RootOfZero(Sound):
    def logits(self, batch):
        logits = super().logits(batch)
        return logits + (0 * logits).sqrt()


class OneLogitShort(NoMask):
    outputs = 3


class NoDeviations(Sound):
    outputs = 2


class _Doubling(ConnectorV2):
    """It changes the batch and not the episode, so the learner never sees its work."""

    def __call__(self, *, batch, episodes, **kwargs):
        for episode in self.single_agent_episode_iterator(episodes):
            seen = episode.get_observations(-1)
            self.add_batch_item(batch, "obs", {**seen, "stock": 2 * seen["stock"]}, episode)
        return batch


def doubled_for_the_runner(config):
    return config.env_runners(env_to_module_connector=lambda *_: _Doubling())


class _OptimisesTheHeads(PPOTorchLearner):
    def configure_optimizers_for_module(self, module_id, config=None):
        heads = [p for name, p in self.module[module_id].named_parameters() if "body" not in name]
        optimizer = torch.optim.Adam(heads)
        self.register_optimizer(
            module_id=module_id, optimizer=optimizer, params=heads, lr_or_lr_schedule=config.lr
        )


def body_in_no_optimizer(config):
    config._learner_class = _OptimisesTheHeads  # the method that sets it differs between releases
    return config


class Jackpot(gym.Env):
    """Its actions have two axes, and each pays far more than PPO's value clip allows."""

    observation_space = gym.spaces.Box(0, 1, (2,))
    action_space = gym.spaces.MultiDiscrete([[2, 3], [3, 2]])

    def __init__(self, config):
        if config.get("flat"):
            self.action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(2, np.float32), {}

    def step(self, action):
        assert action in self.action_space
        return self.reset()[0], 50.0, True, False, {}


def evaluated():
    """Its KL divergence stays near its target, so a short training leaves the coefficient."""
    config = PPOConfig().environment(Shop).env_runners(num_env_runners=0)
    config.rl_module(rl_module_spec=RLModuleSpec(module_class=Sound))
    config._learner_class = _NearItsTarget
    return config.evaluation(evaluation_interval=1)


class _NearItsTarget(PPOTorchLearner):
    def after_gradient_based_update(self, *, timesteps):
        self.metrics.log_value(("default_policy", "mean_kl_loss"), self.config.kl_target, window=1)
        super().after_gradient_based_update(timesteps=timesteps)


def unclipped(config):
    return config.environment(normalize_actions=False, clip_actions=False)


# ---------------------------------------------------------------- two policies


class _OneBody(MultiRLModule):
    def setup(self):
        super().setup()
        self["rival"].body = self["main"].body


def _two(mapping, rival=Sound, trained=("main",), **spec):
    specs = {"main": RLModuleSpec(module_class=Sound), "rival": RLModuleSpec(module_class=rival)}
    config = PPOConfig().environment(
        make_multi_agent(Shop), env_config={"num_agents": 2}, disable_env_checking=True
    )
    config.rl_module(rl_module_spec=MultiRLModuleSpec(rl_module_specs=specs, **spec))
    return config.multi_agent(
        policies=list(specs),
        policy_mapping_fn=lambda agent, *_, **__: mapping[agent],
        policies_to_train=list(trained),
    )


BOTH = ["main", "rival"]
frozen_rival = _two(BOTH)
detached_rival = _two(BOTH, DetachedPolicy, BOTH)
idle_rival = _two(["main", "main"], trained=BOTH).training(train_batch_size_per_learner=128)
rival_shares_a_layer = _two(BOTH, multi_rl_module_class=_OneBody)


def filtered():
    """RLlib's filter takes no Dict for each of several agents."""
    config = _two(["main", "main"]).env_runners(num_env_runners=0)
    return config.env_runners(env_to_module_connector=lambda *_: MeanStdFilter(multi_agent=True))
