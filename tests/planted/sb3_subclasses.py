"""A team's subclasses of PPO, and models of the library's own classes. It saves one of each."""

import os
import sys

import torch
from sb3_contrib import QRDQN, TQC, TRPO, RecurrentPPO
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3, HerReplayBuffer
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.envs import BitFlippingEnv


class Head(PPO):
    """The library pickles the head and its optimizer apart, so a loaded head stops learning."""

    def _setup_model(self):
        super()._setup_model()
        if not hasattr(self, "head"):
            self.head = torch.nn.Linear(4, 1)
            self.head_optimizer = torch.optim.Adam(self.head.parameters(), 0.01)

    def train(self):
        seen = torch.as_tensor(self.rollout_buffer.observations).reshape(-1, 4)
        self.head_optimizer.zero_grad()
        (self.head(seen) - 1).square().mean().backward()
        self.head_optimizer.step()
        super().train()


class SavedHead(Head):
    """As the manual says."""

    def _get_torch_save_params(self):
        return ["policy", "policy.optimizer", "head", "head_optimizer"], []


class Annealing(PPO):
    def __init__(self, *arguments, decay=0.9, **settings):
        self.decay, self.bonus = decay, 0.1
        super().__init__(*arguments, **settings)

    def train(self):
        self.bonus *= self.decay
        self.rollout_buffer.returns += self.bonus
        super().train()


class Restarting(Annealing):
    """Its file holds nothing that PPO's does not."""

    def _excluded_save_params(self):
        return [*super()._excluded_save_params(), "decay", "bonus"]


def save_stock_models():
    rollouts = {"n_steps": 8, "batch_size": 8}
    stored = {"buffer_size": 50, "learning_starts": 4, "batch_size": 4}
    for name, cls, env, settings in [
        ("A2C", A2C, "Pendulum-v1", {"use_sde": True}),
        ("PPO", PPO, "CartPole-v1", {**rollouts, "clip_range_vf": 1}),
        ("RecurrentPPO", RecurrentPPO, "CartPole-v1", {**rollouts, "n_epochs": 1}),
        ("TRPO", TRPO, "CartPole-v1", rollouts),
        ("DQN", DQN, "CartPole-v1", stored),
        ("QRDQN", QRDQN, "CartPole-v1", stored),
        ("SAC", SAC, "Pendulum-v1", {**stored, "use_sde": True}),
        ("SAC_fixed", SAC, "Pendulum-v1", {**stored, "ent_coef": 0.1}),
        ("TQC", TQC, "Pendulum-v1", stored),
        ("TD3", TD3, "Pendulum-v1", stored),
        ("DDPG", DDPG, "Pendulum-v1", stored),
    ]:
        model = cls(
            next(iter(cls.policy_aliases)), env, policy_kwargs={"net_arch": [4]}, **settings
        )
        model.save(f"stock/{name}_new")
        model.learn(8).save(f"stock/{name}")


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    save_stock_models()
    for cls in (Head, SavedHead, Annealing, Restarting):
        cls("MlpPolicy", "CartPole-v1", n_steps=64, n_epochs=1).learn(128).save(cls.__name__)
    her = SAC(
        "MultiInputPolicy",
        BitFlippingEnv(n_bits=4, continuous=True, max_steps=8),
        replay_buffer_class=HerReplayBuffer,
        buffer_size=500,
        learning_starts=40,
        batch_size=8,
        policy_kwargs={"net_arch": [8]},
    )
    her.learn(50, CheckpointCallback(50, "her", save_replay_buffer=True)).save("her_alone/model")
