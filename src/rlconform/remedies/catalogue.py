"""The remedies for RLlib's bugs, each with the versions and the configs that need it."""

from __future__ import annotations

import importlib
from typing import Any, Callable, NamedTuple

from .guard import guarded

NEWEST_TESTED = "2.61.0"
_ON_MODULES = f">=2.40.0,<={NEWEST_TESTED}"
#: What a remedy mends.
REPEATING, RESTORING, LEARNING = "repeating", "restoring", "learning"
ACTING, REPORTING = "acting", "reporting"


class Remedy(NamedTuple):
    module: str
    function: str
    mends: str
    #: The IDs of its faults in docs/faults.md.
    faults: tuple[str, ...]
    #: Specifiers of Ray's version, of which one must hold.
    versions: tuple[str, ...]
    #: Whether a config needs it on those versions.
    concerns: Callable[[Any], bool]

    @property
    def name(self) -> str:
        """Its name in a recipe, or in a project's `functions`."""
        return f"remedies.{self.module}.{self.function}"

    def apply(self, config: Any) -> Any:
        module = importlib.import_module(f".{self.module}", __package__)
        return guarded(config, self.function, getattr(module, self.function))


def _is(config: Any, *algorithms: str) -> bool:
    bases = {base.__name__ for base in type(config).__mro__}
    return any(f"{name}Config" in bases for name in algorithms)


def _on_modules(*algorithms: str, where: Callable[[Any], Any] = lambda _: True) -> Any:
    """A test for a config of one of these algorithms on RLModules. With no names, of any."""
    return lambda config: bool(
        getattr(config, "enable_env_runner_and_connector_v2", False)
        and _is(config, *(algorithms or ["Algorithm"]))
        and where(config)
    )


def _has_agents(config: Any) -> bool:
    return set(config.policies) != {"default_policy"}


def _is_offline(config: Any) -> bool:
    return bool(config.is_offline)


def _is_online(config: Any) -> bool:
    return not config.is_offline


def _skips_ends(config: Any) -> bool:
    kind = config.replay_buffer_config["type"]
    is_default = getattr(kind, "__name__", kind) == "PrioritizedEpisodeReplayBuffer"
    return config.n_step != 1 and is_default and _is_online(config) and not _has_agents(config)


def _stores_buffer(config: Any) -> bool:
    return bool(getattr(config, "store_buffer_in_checkpoints", False))


REMEDIES = (
    Remedy(
        "agent_order",
        "order_agents",
        REPEATING,
        ("agents-in-hash-order", "modules-in-hash-order"),
        (_ON_MODULES,),
        _on_modules(where=_has_agents),
    ),
    Remedy(
        "agent_order",
        "order_policies",
        REPEATING,
        ("modules-in-hash-order",),
        ("==2.6.3",),
        _has_agents,
    ),
    Remedy(
        "replay_seed",
        "seed_replay_buffer",
        REPEATING,
        ("replay-unseeded", "replay-in-hash-order", "dreamer-unseeded"),
        (_ON_MODULES,),
        _on_modules("DQN", "SAC", "DreamerV3", where=_is_online),
    ),
    Remedy(
        "data_order",
        "keep_data_order",
        REPEATING,
        ("offline-blocks-race",),
        (f">=2.41.0,<={NEWEST_TESTED}",),
        _on_modules(where=_is_offline),
    ),
    Remedy(
        "action_seed",
        "seed_warm_up_actions",
        REPEATING,
        ("warm-up-actions-unseeded",),
        ("==2.6.3",),
        lambda config: _is(config, "DDPG"),
    ),
    Remedy(
        "learner_state",
        "keep_learner_state",
        RESTORING,
        (
            *("kl-coefficient-lost", "temperature-lost", "entropy-schedule-lost"),
            *("optimizer-moments-lost", "target-update-step-lost"),
        ),
        (_ON_MODULES,),
        _on_modules(),
    ),
    Remedy(
        "restores",
        "send_restored_weights",
        RESTORING,
        ("remote-weights-lost",),
        (f">=2.51.0,<={NEWEST_TESTED}",),
        _on_modules(where=_is_online),
    ),
    Remedy(
        "restores",
        "accept_older_weights",
        RESTORING,
        ("rollback-keeps-weights",),
        (_ON_MODULES,),
        _on_modules(where=_is_online),
    ),
    Remedy(
        "restores",
        "keep_replay_buffer",
        RESTORING,
        ("replay-buffer-not-stored",),
        (_ON_MODULES,),
        _on_modules(where=_stores_buffer),
    ),
    Remedy(
        "restores",
        "restore_without_runners",
        RESTORING,
        ("offline-restore-crashes",),
        (">=2.41.0,<2.45.0", f">=2.47.0,<={NEWEST_TESTED}"),
        _on_modules(where=_is_offline),
    ),
    Remedy(
        "configured_rate",
        "restore_with_configured_rate",
        RESTORING,
        ("restore-keeps-old-rate",),
        (_ON_MODULES,),
        _on_modules("PPO", "DQN"),
    ),
    Remedy(
        "vtrace_bootstrap",
        "keep_bootstrap",
        LEARNING,
        ("vtrace-loses-bootstrap",),
        (_ON_MODULES,),
        _on_modules("IMPALA", "Impala"),
    ),
    Remedy(
        "n_step",
        "train_episode_ends",
        LEARNING,
        ("n-step-skips-ends", "n-step-hangs"),
        (_ON_MODULES,),
        _on_modules("DQN", "SAC", where=_skips_ends),
    ),
    Remedy(
        "module_modes",
        "keep_targets_in_eval_mode",
        LEARNING,
        ("targets-in-training-mode",),
        (_ON_MODULES,),
        _on_modules("DQN"),
    ),
    Remedy(
        "episode_copies",
        "copy_episodes",
        REPORTING,
        ("episode-length-too-long",),
        (_ON_MODULES,),
        _on_modules("PPO"),
    ),
    Remedy(
        "module_modes",
        "act_in_eval_mode",
        ACTING,
        ("acts-in-training-mode",),
        (">=2.40.0,<2.55.0",),
        _on_modules(where=_is_online),
    ),
    Remedy(
        "greedy_squashing",
        "squash_greedy_actions",
        ACTING,
        ("sac-greedy-not-squashed",),
        (_ON_MODULES,),
        _on_modules("SAC", where=_is_online),
    ),
)
