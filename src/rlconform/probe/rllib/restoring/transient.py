"""What the walk leaves out of RLlib's objects, because it is no state of the training.

Whatever is not named here is compared, so a new release's new state is found without a change.
"""

from __future__ import annotations

import re
from typing import Any

from ...observe.checkpoints.members import is_one_of

#: By the name of a class or of one of its bases.
_KINDS = {
    "what is reported, whose lifetime counters are compared as a root of their own": (
        "MetricsLogger Stats StatsBase _Timer TimerStat WindowStat _PerfStats PerfStats Metric "
        "UtilMonitor Logger RolloutMetrics"
    ),
    "settings, which a restore is given or reads in full": "AlgorithmConfig RLModuleSpec",
    "environments, and the steps that are on their way to a learner": (
        "Env VectorEnv BaseEnv MultiAgentEnv VectorMultiAgentEnv Space SamplerInput InputReader "
        "OutputWriter Thread CircularBuffer "
        "OfflineData LocalIterator MiniBatchRayDataIterator AgentCollector ViewRequirement"
    ),
    "the cluster": "ActorHandle FaultTolerantActorManager ObjectRef StorageContext BackendExecutor",
    "the user's callbacks, which RLlib does not claim to save": "DefaultCallbacks RLlibCallback",
}
#: Left out unless the replay buffer is to be compared.
_EXPERIENCE = (
    "SingleAgentEpisode MultiAgentEpisode SampleBatch MultiAgentBatch ReplayBuffer "
    "ReplayBufferInterface LocalReplayBuffer MixInMultiAgentReplayBuffer"
)
#: By the member's name.
_NAMES = {
    "clocks": r"_time_total|_time_after_sampling|.*timers?",
    "what counts from the last restore": r".*_since_restore",
    "settings": r"config|raw_user_config|policy_config",
    "the random state, which no generation saves": r"rng|_rng|.*ou_state",
    "of the episodes under way": r"_cached_to_module|_needs_initial_reset|_shared_data|_states",
    "what an episode needs only while it is being played": r"_last_added_(observation|infos)",
    "on its way between threads": r"_learner_state|_update_kwargs|_(submitted|num)_updates",
    "results kept for a report": r"_last_result|_episode_history|tower_stats|_metrics|reward_list",
    "statistics that are only reported": r"_curr_learner_info|_hit_count|num_grad_updates.*",
    "how often something was checked or sent": r"_i|steps_since_update|.*_since_last_synch_.*",
    "set from the policy's step counter before each use": r"last_timestep",
}
_SKIPPED_KINDS = frozenset(" ".join(_KINDS.values()).split())
_SKIPPED_NAME = re.compile("|".join(_NAMES.values()))


def skip_except_experience(owner: Any, name: str, value: Any) -> bool:
    if name == "buffer" and hasattr(owner, "running_stats"):  # a filter's unmerged samples
        return True
    return is_one_of(value, _SKIPPED_KINDS) or bool(_SKIPPED_NAME.fullmatch(name))


def _is_sent_before_evaluating(owner: Any, name: str) -> bool:
    """`evaluate` first sends its runners the weights. A local one keeps its own connectors."""
    is_weights = name in ("module", "_weights_seq_no") and is_one_of(owner, ["EnvRunner"])
    return is_weights and owner.config.in_evaluation


def skip(owner: Any, name: str, value: Any) -> bool:
    if _is_sent_before_evaluating(owner, name):
        return True
    return skip_except_experience(owner, name, value) or is_one_of(value, _EXPERIENCE.split())
