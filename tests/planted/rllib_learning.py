"""Configs of RLlib with changed learners and connectors. Some are at fault."""

import gymnasium as gym
import numpy as np
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.dqn.torch.dqn_torch_learner import DQNTorchLearner
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.ppo.torch.ppo_torch_learner import PPOTorchLearner
from ray.rllib.connectors.connector_v2 import ConnectorV2
from ray.rllib.examples.envs.classes.multi_agent import MultiAgentCartPole

from rlconform.remedies import apply_remedies


def _small(config, env="CartPole-v1"):
    config.environment(env).env_runners(num_env_runners=0)
    return config.rl_module(model_config={"fcnet_hiddens": [32]})


class Climbing(PPOTorchLearner):
    def compute_loss_for_module(self, *, module_id, batch, **others):
        if module_id != "left":
            batch = {**batch, "advantages": -batch["advantages"]}
        return super().compute_loss_for_module(module_id=module_id, batch=batch, **others)


class Uncleared(PPOTorchLearner):
    def compute_gradients(self, loss_per_module, **others):
        sum(loss_per_module.values()).backward()
        return {name: weight.grad for name, weight in self._params.items()}

    def apply_gradients(self, gradients_dict):
        for optimizer in self._optimizer_parameters:
            optimizer.step()


class Endless(DQNTorchLearner):
    def compute_loss_for_module(self, *, batch, **others):
        batch = {**batch, "terminateds": batch["terminateds"] & False}
        return super().compute_loss_for_module(batch=batch, **others)


class Rewards(ConnectorV2):
    def __init__(self, change):
        super().__init__()
        self.change = change

    def __call__(self, *, batch, episodes, **others):
        for episode in self.single_agent_episode_iterator(episodes, False):
            rewards = self.change(np.asarray(episode.get_rewards(), np.float32))
            self.add_n_batch_items(batch, "rewards", rewards, len(episode), episode)
        return batch


def _connected(change):
    return lambda: _small(PPOConfig()).learners(learner_connector=lambda *_: Rewards(change))


early, scaled = _connected(lambda r: np.roll(r, -1)), _connected(lambda r: r / 10)


class Bonuses(gym.Env):
    """Most steps cost a little, and every seventh pays much."""

    observation_space, action_space = gym.spaces.Box(-1, 1, (2,)), gym.spaces.Discrete(2)

    def __init__(self, config=None):
        self.age = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.uniform(-1, 1, 2).astype(np.float32), {}

    def step(self, action):
        self.age += 1
        return self.reset()[0], -0.1 if self.age % 7 else 50.0, False, self.age % 30 == 0, {}


def clipped():
    return _small(PPOConfig(), Bonuses).training(lambda_=0.5)


def unclipped():
    return clipped().training(vf_clip_param=1e6)


def _two():
    config = _small(PPOConfig(), MultiAgentCartPole).environment(env_config={"num_agents": 2})
    sides = ["left", "right"]
    return config.multi_agent(policies=set(sides), policy_mapping_fn=lambda n, *_, **__: sides[n])


def one_climbs():
    return _two().learners(learner_class=Climbing)


def uncleared():
    return _small(PPOConfig()).learners(learner_class=Uncleared)


def endless():
    return _small(DQNConfig()).learners(learner_class=Endless)


def replaying():
    return _small(DQNConfig())


def remedied():
    return apply_remedies(replaying().training(n_step=3))
