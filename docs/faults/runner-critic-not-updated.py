"""An env runner's critic LSTM keeps its first weights (cell default)."""

import torch
from ray.rllib.algorithms.ppo import PPOConfig

config = PPOConfig().environment("CartPole-v1").env_runners(num_env_runners=0)
config.rl_module(model_config={"use_lstm": True, "max_seq_len": 8}).training(
    train_batch_size_per_learner=128, num_epochs=2
)
algorithm = config.build()
algorithm.train()
trained = algorithm.learner_group._learner.module["default_policy"].encoder
for part in ("actor_encoder", "critic_encoder"):
    acting, learnt = (
        getattr(e, part).lstm.weight_hh_l0 for e in (algorithm.env_runner.module.encoder, trained)
    )
    print(f"the runner's {part} is the learner's:", torch.equal(acting, learnt))
