"""PPO's env runner on CartPole, with and without remedies/eval_mode.py. It starts no cluster.

Prints whether they sample the same, and how often each switches a layer's mode in a step.
With `--time` it also prints the times with the remedy over those without it.
"""

import json
import statistics
import sys
import time
import timeit
from pathlib import Path

import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

sys.path.append(str(Path(__file__).parents[2] / "fixtures"))
from remedies.eval_mode import sample_in_eval_mode

STEPS = 64


def make_runner(remedy):
    torch.manual_seed(0)
    config = PPOConfig().environment("CartPole-v1").debugging(seed=0)
    return SingleAgentEnvRunner(config=remedy(config.rl_module(model_config=DefaultModelConfig())))


def sampled(runner):
    """Its logits, and the switches of mode in a step once it is under way."""
    torch.manual_seed(0)
    runner.sample(num_timesteps=1)
    layer, switches = runner.module.pi, []
    real = layer.train
    layer.train = lambda mode=True: switches.append(mode) or real(mode)
    episodes = runner.sample(num_timesteps=STEPS)
    del layer.train
    logits = [row.tolist() for e in episodes for row in e.extra_model_outputs["action_dist_inputs"]]
    return logits, len(switches) / STEPS


def ratio(ours, theirs, calls):
    def once():
        in_turn = (ours, theirs, theirs, ours)
        a, b, c, d = (timeit.timeit(call, timer=time.thread_time, number=calls) for call in in_turn)
        return (a + d) / (b + c)

    return [round(q, 2) for q in statistics.quantiles([once() for _ in range(100)])]


def timed(usual, mended):
    """The quartiles of each ratio."""
    batch = {"obs": torch.zeros(1, 4)}

    def forward(runner):
        return lambda: runner.module.forward_inference(batch)

    def step(runner):
        return lambda: runner.sample(num_timesteps=8)

    ratios = {"sampled step": ratio(step(mended), step(usual), 1)}
    ratios["forward, in an env runner"] = ratio(forward(mended), forward(usual), 10)
    usual.module.eval()
    ratios["forward, after eval()"] = ratio(forward(mended), forward(usual), 10)
    return ratios


torch.set_num_threads(1)
runners = [make_runner(lambda config: config), make_runner(sample_in_eval_mode)]
(logits, switches), (mended_logits, mended_switches) = map(sampled, runners)
found = {"same": bool(logits) and logits == mended_logits, "switches": [switches, mended_switches]}
print(json.dumps(found | (timed(*runners) if "--time" in sys.argv else {})))
