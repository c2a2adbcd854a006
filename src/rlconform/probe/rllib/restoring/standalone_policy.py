"""Notes what an env runner does, and lets the saved policy do the same with no algorithm."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import Any

from ...protocol.checkpoints import Subject
from ...runtime.named import import_all

_DEFAULT = "default_policy"
#: The file that holds the path which `Algorithm.restore` takes.
POINTER = "checkpoint.txt"


def record_steps(runner: Any, steps: int) -> list[tuple[Any, Any]] | str:
    """The steps of one episode from its start, or why they cannot be had."""
    on_modules = hasattr(runner, "module")
    envs: Any = getattr(runner.env.unwrapped, "envs", ()) if on_modules else [runner.env]
    if len(envs) != 1 or hasattr(getattr(envs[0], "unwrapped", envs[0]), "_agent_ids"):
        return "only one agent in one environment is compared"
    if not on_modules and not getattr(runner.get_policy(), "agent_connectors", None):
        return "this RLlib loads a policy alone only with its connectors switched on"
    env, episodes = envs[0], []
    reset, step = env.reset, env.step

    def noting_reset(**options: Any) -> Any:
        outcome = reset(**options)
        episodes.append([copy.deepcopy(outcome[0])])
        return outcome

    def noting_step(action: Any) -> Any:
        outcome = step(action)
        if episodes:
            episodes[-1] += copy.deepcopy([action, outcome[0]])
        return outcome

    env.reset, env.step = noting_reset, noting_step
    if on_modules:
        runner.sample(num_timesteps=steps, explore=False, force_reset=True)
    else:
        policy = runner.get_policy()
        policy.config["explore"] = False
        policy.agent_connectors.in_eval()  # as `local_policy_inference` does
        while len(episodes) < 2 and sum(map(len, episodes)) < 2 * steps:
            runner.sample()
    return list(zip(episodes[0][::2], episodes[0][1::2]))[:steps]


def _with_module(saved: Path, observations: list[Any]) -> list[Any]:
    from ray.rllib.connectors.env_to_module import EnvToModulePipeline
    from ray.rllib.connectors.module_to_env import ModuleToEnvPipeline
    from ray.rllib.core.rl_module.rl_module import RLModule
    from ray.rllib.env.single_agent_episode import SingleAgentEpisode

    module = RLModule.from_checkpoint(str(saved / "learner_group/learner/rl_module" / _DEFAULT))
    runner = saved / "env_runner" if (saved / "env_runner").exists() else saved
    before = EnvToModulePipeline.from_checkpoint(str(runner / "env_to_module_connector"))
    after = ModuleToEnvPipeline.from_checkpoint(str(runner / "module_to_env_connector"))
    episode, actions = SingleAgentEpisode(observations=observations[:1]), []
    for following in [*observations[1:], observations[-1]]:
        given = {"rl_module": module, "episodes": [episode], "explore": False, "shared_data": {}}
        output = after(batch=module.forward_inference(before(batch={}, **given)), **given)
        action = output.pop("actions")[0]
        actions.append(output.pop("actions_for_env", [action])[0])
        extras = {name: column[0] for name, column in output.items()}
        episode.add_env_step(following, action, 0.0, extra_model_outputs=extras)
    return actions


def _with_policy(saved: Path, observations: list[Any]) -> list[Any]:
    from ray.rllib.policy.policy import Policy
    from ray.rllib.utils.policy import local_policy_inference

    policy = Policy.from_checkpoint(str(saved / "policies" / _DEFAULT))
    return [
        local_policy_inference(policy, "env", "agent", observation, explore=False)[0][0]
        for observation in observations
    ]


def act_standalone(subject: Subject, folder: Path, observations: list[Any]) -> list[Any]:
    import_all(subject.get("imports", ()))
    saved = Path((folder / POINTER).read_text())
    return (_with_policy if (saved / "policies").exists() else _with_module)(saved, observations)
