"""Shows one agent an observation, through the runner's own connectors, and runs its module."""

from __future__ import annotations

import contextlib
import copy
from typing import Any, Iterator, Mapping

import numpy as np
import torch

from ...envs.spaces import part_of, replaced, space_leaves
from ...envs.watch import Watch

SOLE_POLICY = "default_policy"
INPUTS = "action_dist_inputs"


def copied(batch: Any) -> Any:
    """A deep copy on the CPU, because a module may change the batch that it is given."""
    if isinstance(batch, Mapping):
        return {key: copied(value) for key, value in batch.items()}
    if type(batch) in (tuple, list):
        return type(batch)(map(copied, batch))
    return batch.detach().to("cpu", copy=True) if torch.is_tensor(batch) else batch


@contextlib.contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """Evaluation mode, because batch normalisation refuses a batch of one in training mode."""
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for part, mode in modes:
            part.training = mode


def _as_from_a_vector_env(space: Any, observation: Any) -> Any:
    for keys, leaf in space_leaves(space):
        if leaf.shape is not None and leaf.dtype is not None:
            part = np.array(part_of(observation, keys), leaf.dtype)[()]
            observation = replaced(observation, keys, part)
    return observation


class AgentModule:
    """The module that acts for one agent, behind the env runner's connectors."""

    def __init__(self, runner: Any, watched: tuple[Watch, Any], agent: Any, policy: str) -> None:
        self.runner, self.agent, self.policy = runner, agent, policy
        self.watch, self.env = watched
        self.is_multi_agent = self.watch.agents.host is not None
        self.module = runner.module[policy] if self.is_multi_agent else runner.module
        self.space, self.actions = self.watch.agents.spaces(agent)
        if not self.is_multi_agent:  # a fix may have wrapped the environment that is watched
            self.actions = getattr(runner.env, "single_action_space", self.actions)
        record = self.watch.record(agent)
        self.examples, self._info, self.masks = record.observations, record.info, record.masks
        # A connector that keeps statistics must meet each observation in the same state.
        self._state = copy.deepcopy(runner._env_to_module.get_state())
        #: The agent's row in the last batch.
        self.row = 0

    def _episode(self, observation: Any) -> Any:
        from ray.rllib.env.multi_agent_episode import MultiAgentEpisode
        from ray.rllib.env.single_agent_episode import SingleAgentEpisode

        observation = copy.deepcopy(observation)
        wrapped = self.env is not self.watch.agents.env
        if not self.is_multi_agent:
            shown = self.env.observation(observation) if wrapped else observation
            spaces = {"observation_space": self.env.observation_space, "action_space": self.actions}
            episode = SingleAgentEpisode(**spaces)
            shown = _as_from_a_vector_env(self.env.observation_space, shown)
            episode.add_env_reset(observation=shown, infos=copy.copy(self._info))
            return episode
        others, infos = self.watch.start or ({}, {})
        shown = {**copy.deepcopy(others), self.agent: observation}
        usual = self.runner.config.policy_mapping_fn
        env = self.env.unwrapped
        episode = MultiAgentEpisode(
            observation_space={agent: env.get_observation_space(agent) for agent in shown},
            action_space={agent: env.get_action_space(agent) for agent in shown},
            agent_to_module_mapping_fn=lambda agent, *args, **kwargs: (
                self.policy if agent == self.agent else usual(agent, *args, **kwargs)
            ),
        )
        infos = {agent: infos.get(agent, {}) for agent in shown}
        episode.add_env_reset(
            observations=self.env.observation(shown) if wrapped else shown,
            infos={**infos, self.agent: self._info},
        )
        return episode

    def batch(self, observation: Any, explore: bool = False) -> Any:
        """What the connectors give the module when an episode starts with this observation."""
        pipeline = self.runner._env_to_module
        shared: dict[str, Any] = {}
        pipeline.set_state(copy.deepcopy(self._state))
        batch = pipeline(
            rl_module=self.runner.module,
            episodes=[self._episode(observation)],
            batch={},
            explore=explore,
            shared_data=shared,
        )
        if not self.is_multi_agent:
            return batch
        rows = shared.get("memorized_map_structure", {}).get(self.policy, ())
        self.row = next((n for n, (_, agent) in enumerate(rows) if agent == self.agent), 0)
        return batch[self.policy]

    def forward(self, mode: str, batch: Any) -> dict[str, Any]:
        """`mode` is "inference" or "exploration"."""
        modules, options = self.runner.module, {"t": 0} if mode == "exploration" else {}
        forward = getattr(modules, f"forward_{mode}")
        with torch.no_grad():
            if self.is_multi_agent:
                return forward({self.policy: copied(batch)}, **options)[self.policy]
            return forward(copied(batch), **options)


def value_of(module: Any, batch: Any) -> Any:
    """The critic's output. Returns None if there is no critic."""
    batch = copied(batch)
    if hasattr(module, "compute_values"):
        return module.compute_values(batch)
    if hasattr(module, "pi") and hasattr(module, "compute_q_values"):
        rows = len(next(iter(torch.utils._pytree.tree_leaves(batch["obs"]))))
        batch.setdefault("actions", torch.zeros(rows, *module.action_space.shape))
        return module.compute_q_values(batch)
    return None
