"""For each algorithm of RLlib, the published rule with the settings that its manual describes."""

from __future__ import annotations

import math
from typing import Any, Callable, NamedTuple

from ...observe.rules import actor_critic, offline, policy_gradient, q_learning, vtrace
from ...observe.rules.rule import Rule
from ...protocol import Settings


class Now(NamedTuple):
    """What a rule needs beside the settings."""

    #: Whether it runs on a Learner, and not on a Policy.
    on_learner: bool
    action_space: Any
    #: The number of the gradient step that begins.
    update: int
    kl_weight: float = 0
    temperature: float = 1
    mean_square: float = 0


def _ppo(settings: Settings, now: Now) -> Rule:
    return policy_gradient.PPO(
        value_weight=settings["vf_loss_coeff"],
        entropy_weight=settings["entropy_coeff"],
        clip=settings["clip_param"],
        value_loss_limit=settings["vf_clip_param"],
        kl_weight=now.kl_weight * settings.get("use_kl_loss", True),
    )


def _a2c(settings: Settings, now: Now) -> Rule:
    value_weight, entropy_weight = settings["vf_loss_coeff"] / 2, settings["entropy_coeff"]
    return policy_gradient.A2C(value_weight=value_weight, entropy_weight=entropy_weight, sums=True)


def _vtrace(settings: Settings) -> Settings:
    return {
        "gamma": settings["gamma"],
        "rho_limit": settings["vtrace_clip_rho_threshold"],
        "policy_rho_limit": settings["vtrace_clip_pg_rho_threshold"],
        "value_weight": settings["vf_loss_coeff"],
        "entropy_weight": settings["entropy_coeff"],
    }


def _appo(settings: Settings, now: Now) -> Rule:
    return vtrace.APPO(
        clip=settings["clip_param"],
        worker_ratio_limit=settings.get("target_worker_clipping", 2.0),
        kl_weight=now.kl_weight * settings["use_kl_loss"],
        **_vtrace(settings),
    )


def _dqn(settings: Settings, now: Now) -> Rule:
    return q_learning.DQN(
        loss="huber" if settings.get("td_error_loss_fn", "huber") == "huber" else "squared",
        double=settings.get("double_q", False),
        atoms=settings.get("num_atoms", 1),
        lowest=settings.get("v_min", 0),
        highest=settings.get("v_max", 0),
    )


def _ddpg(settings: Settings, now: Now) -> Rule:
    return actor_critic.TD3(
        loss_factor=0.5,
        noise=settings["target_noise"] * bool(settings["smooth_target_policy"]),
        noise_limit=settings["target_noise_clip"],
        weight_decay=settings["l2_reg"] or 0,
    )


def _soft(settings: Settings, now: Now) -> Settings:
    aim, space = settings["target_entropy"], now.action_space
    if aim in (None, "auto") and hasattr(space, "n"):
        # The manual's for a Learner, and that of Christodoulou 2019 for a Policy.
        aim = -space.n if now.on_learner else 0.98 * math.log(space.n)
    elif aim in (None, "auto"):
        aim = -math.prod(space.shape)
    return {"temperature": now.temperature, "target_entropy": aim}


def _sac(settings: Settings, now: Now) -> Rule:
    kind = actor_critic.DiscreteSAC if hasattr(now.action_space, "n") else actor_critic.SAC
    return kind(loss="huber", **_soft(settings, now))


def _cql(settings: Settings, now: Now) -> Rule:
    return offline.CQL(
        penalty_weight=settings["min_q_weight"],
        penalty_temperature=settings["temperature"],
        draws=settings["num_actions"],
        deterministic_backup=settings.get("deterministic_backup", True),
        clones=now.update < settings["bc_iters"],
        **_soft(settings, now),
    )


def _marwil(settings: Settings, now: Now) -> Rule:
    return offline.MARWIL(
        beta=settings["beta"],
        value_weight=settings["vf_coeff"],
        mean_square=now.mean_square,
        mean_square_rate=settings["moving_average_sqd_adv_norm_update_rate"],
    )


def _iql(settings: Settings, now: Now) -> Rule:
    return offline.IQL(loss_factor=0.5, expectile=settings["expectile"], beta=settings["beta"])


_RULES: dict[str, Callable[[Settings, Now], Rule]] = {
    "PG": lambda settings, now: policy_gradient.A2C(),
    "A2C": _a2c,
    "PPO": _ppo,
    "IMPALA": lambda settings, now: vtrace.IMPALA(sums=not now.on_learner, **_vtrace(settings)),
    "APPO": _appo,
    "SimpleQ": _dqn,
    "DQN": _dqn,
    "DDPG": _ddpg,
    "TD3": _ddpg,
    "SAC": _sac,
    "BC": _marwil,
    "MARWIL": _marwil,
    "CQL": _cql,
    "IQL": _iql,
}


def rule_of(algorithm: str, settings: Settings, now: Now) -> Rule:
    rule = _RULES[algorithm](settings, now)
    rule.gradient_limit = settings["grad_clip"]
    rule.limit_on = settings["grad_clip_by"] if now.on_learner else "global_norm"
    return rule
