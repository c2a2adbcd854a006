"""Asks each check of the wiring, where the run could show its kind of fault."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rlconform.questions.audit.outcome import WIRING_KINDS, Answers
from rlconform.questions.audit.result import NotChecked, Result, answers_of
from rlconform.questions.audit.runs import Facts
from rlconform.questions.audit.watch import Watched
from rlconform.questions.audit.wiring import environments, gradients, losses, returns, targets


@dataclass(frozen=True)
class _Check:
    kind: str
    judge: Callable[[Facts], Result]
    #: The files of probe/audit/wiring whose facts it rests on.
    watchers: str
    #: "torch", or "operations" for a torch that shows each of its operations.
    needs: str = ""


_CHECKS = (
    _Check("not-optimised", gradients.check_optimised, "weights gradients backups", "torch"),
    _Check("no-gradient", gradients.check_gradients_arrive, "weights gradients", "torch"),
    _Check("gradient-accumulates", gradients.check_cleared, "weights gradients", "torch"),
    _Check("loss-broadcasts", losses.check_broadcasts, "broadcasts", "operations"),
    _Check("softmax-over-batch", losses.check_softmax, "softmax", "operations"),
    _Check("target-shared", targets.check_separate, "weights gradients targets", "torch"),
    _Check("target-frozen", targets.check_follows, "weights gradients targets", "torch"),
    _Check(
        "gradient-into-target", targets.check_detached, "weights gradients targets backups", "torch"
    ),
    _Check("log-prob-differs", losses.check_log_probs, "weights log_probs", "operations"),
    _Check("acts-in-training-mode", losses.check_acting_mode, "training_mode", "operations"),
    _Check("action-outside-space", environments.check_actions, "environments"),
    _Check("observation-overwritten", environments.check_observations, "observations batches"),
    _Check("logged-return-wrong", returns.check_logged_returns, "environments logs"),
)


def judge_wiring(watched: Watched, kinds: Sequence[str] = WIRING_KINDS) -> Answers:
    checks = [check for check in _CHECKS if check.kind in kinds]
    return answers_of({c.kind: _obstacle(c, watched) or c.judge(watched.facts) for c in checks})


def _obstacle(check: _Check, watched: Watched) -> NotChecked | None:
    if check.needs and watched.framework == "jax":
        return NotChecked("only torch's networks are watched, and these are JAX's")
    for old in watched.facts.of("operations unseen") if check.needs == "operations" else ():
        return NotChecked(f"it needs torch 1.13 or newer, and this is {old['version']}")
    for failed in watched.facts.of("watcher failed"):
        if failed["watcher"] in check.watchers.split():
            return NotChecked(f"rlconform could not follow this program: {failed['error']}")
    return None
