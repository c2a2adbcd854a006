"""The configs of the example scripts in Ray's wheel, taken from the scripts themselves.

A script builds its config when it runs as a program, and hands it to a function that trains. Here
that function keeps the config, and trains nothing.
"""

import functools
import runpy
import sys

from ray.rllib.examples import utils

SCRIPTS = {
    "action_masking": "rl_modules.action_masking_rl_module",
    "custom_lstm": "rl_modules.custom_lstm_rl_module",
    "prev_actions": "connectors.prev_actions_prev_rewards",
    "mean_std": "connectors.mean_std_filtering",
    "flatten_dict": "connectors.flatten_observations_dict_space",
    "preprocessor": "connectors.single_agent_observation_preprocessor",
    "agents_preprocessor": "connectors.multi_agent_observation_preprocessor",
    "two_cartpoles": "multi_agent.multi_agent_cartpole --num-agents=2",
    "different_spaces": "multi_agent.different_spaces_for_agents",
    "heuristic_rival": "multi_agent.custom_heuristic_policy",
    "shared_encoder": "multi_agent.shared_encoder_cartpole",
    "tic_tac_toe": "envs.agents_act_in_sequence",
    "rock_paper_scissors": "envs.agents_act_simultaneously",
    "custom_loss": "learners.ppo_with_custom_loss_fn",
    "two_optimizers": "learners.separate_vf_lr_and_optimizer",
    "custom_algorithm": "algorithms.vpg_custom_algorithm",
}


def _config_of(line):
    script, *arguments = line.split()
    kept, usual = [], (utils.run_rllib_example_script_experiment, sys.argv[1:])
    utils.run_rllib_example_script_experiment = lambda config, *_, **__: kept.append(config)
    sys.argv[1:] = arguments
    try:
        runpy.run_module(f"ray.rllib.examples.{script}", run_name="__main__")
    finally:
        utils.run_rllib_example_script_experiment, sys.argv[1:] = usual
    return kept[0]


globals().update({name: functools.partial(_config_of, line) for name, line in SCRIPTS.items()})


def autoregressive():
    """The wheel has this module and its environment, and no script that joins them."""
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec
    from ray.rllib.examples.envs.classes.correlated_actions_env import CorrelatedActionsEnv
    from ray.rllib.examples.rl_modules.classes import autoregressive_actions_rlm as modules

    spec = RLModuleSpec(module_class=modules.AutoregressiveActionsRLM)
    return PPOConfig().environment(CorrelatedActionsEnv).rl_module(rl_module_spec=spec)
