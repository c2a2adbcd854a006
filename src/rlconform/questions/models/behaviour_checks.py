"""Does a model act as it trains, learn in every part, and keep to its mask and action space?"""

from collections.abc import Iterator
from dataclasses import dataclass

from rlconform.core.verdict import make_code
from rlconform.libraries.wording import Wording, wording_of
from rlconform.probe.protocol import Model
from rlconform.probe.protocol.setups import (
    CLIPPED,
    DISCARDED,
    NO_OPTIMIZER,
    ZERO,
    Behaviour,
    Layer,
)
from rlconform.questions.models.leaf_checks import is_input, is_read

#: Rounding makes two passes over batches of different sizes differ by about a hundredth of this.
TOLERANCE = 2e-4
#: Masking by `logits + log(mask + 1e-8)` stays below this. Subtracting 10 from a logit does not.
MOST_MASKED_PROBABILITY = 1e-6
_NAMES_SHOWN = 4
_PASSES = ("inference", "exploration", "training")
#: The codes of faults that lie in the library or in a setting, and not in the user's code.
TRAINING_MODE = "disagrees:inference:inference:training-mode"
ACTION_GRID = "wrong-distribution:several-axes"
VALUE_CLIP = f"no-gradient:critic:{CLIPPED}"
_GRAPH_CUT = "A detach(), a no_grad() or a new tensor lies between these layers and the loss."
_OR_FREEZE = "or set requires_grad_(False) if they are meant to stay fixed."


@dataclass(frozen=True)
class Fault:
    code: str
    message: str
    cause: str
    fix: str


def faults(facts: Model) -> list[Fault]:
    """The fault that is most likely to cause the others comes first."""
    if not (found := facts.get("behaviour")):
        return []
    checks = (_numbers, _distribution, _mask, _actions, _targets, _agreement, _gradients, _policy)
    return [fault for check in checks for fault in check(found)] + list(_critic(facts))


def _wording(facts: Behaviour) -> Wording:
    return wording_of(facts.get("library", ""))


def _numbers(facts: Behaviour) -> Iterator[Fault]:
    for place in facts["not_finite"][:1]:
        what = "a gradient" if place == "gradient" else f"the output of {place}"
        yield Fault(
            make_code("not-finite", place),
            f"{what} holds a NaN or an infinity, but should be finite",
            "Such a gradient may be replaced by zero, so that training goes on and learns nothing.",
            "Look for a logarithm or a root of zero, and mask with a large finite number.",
        )


def _distribution(facts: Behaviour) -> Iterator[Fault]:
    if not (misfit := facts.get("misfit")):
        return
    message = (
        f"{misfit} through {facts['distribution']}, but should give actions of "
        f"{facts['action_space']}"
    )
    if facts.get("has_action_grid"):
        yield Fault(
            ACTION_GRID,
            message,
            "The library's default module, like any that uses its distributions, takes no "
            "MultiDiscrete with more than one axis.",
            "Flatten the action space to one axis in a wrapper, and reshape each action there.",
        )
    else:
        yield Fault(
            "wrong-distribution",
            message,
            "The last layer or the distribution's class does not fit the action space.",
            "Give one logit for each discrete choice, and a mean and a log deviation for each "
            "number of a Box.",
        )


def _mask(facts: Behaviour) -> Iterator[Fault]:
    chances = {stray["stage"]: 1.0 for stray in facts.get("illegal", ())} | facts["masked"]
    leaks = {mode: p for mode, p in chances.items() if p > MOST_MASKED_PROBABILITY}
    if not leaks and facts.get("illegal"):
        leaks = {facts["illegal"][0]["stage"]: 1.0}
    if modes := [mode for mode in _PASSES if mode in leaks]:
        most, where = min(max(leaks.values()), 1), " and ".join(map(_wording(facts).name, modes))
        yield Fault(
            make_code("mask-ignored", *modes),
            f"an action that {facts.get('mask', 'the mask')} forbids is up to {most:.2g} times as "
            f"likely as the best in {where}, but should have no probability",
            "The mask is not applied to the logits there, or too weakly.",
            f"{_wording(facts).apply_mask} If that part of the observation is no action mask, "
            "state its layout as vector.",
        )


def _actions(facts: Behaviour) -> Iterator[Fault]:
    for stray in facts.get("outside", ())[:1]:
        yield Fault(
            "action-outside-space",
            f"in {_wording(facts).name(stray['stage'])} the environment gets {stray['path']} as "
            f"{stray['found']}, but it should lie in {stray['space']}",
            "Nothing between the model and the environment brings the action into its space.",
            _wording(facts).keep_actions_inside,
        )


def _targets(facts: Behaviour) -> Iterator[Fault]:
    for name in facts.get("shared_targets", ()):
        yield Fault(
            "target-shared",
            f"the target network {name} holds the weights that are trained, but should hold a "
            "copy that lags",
            "Both are the same tensors, so the targets move with every step, and an update of the "
            "target network writes into the trained one.",
            f"Build {name} as a network of its own, and fill it with load_state_dict().",
        )


def _noise(facts: Behaviour) -> Iterator[Fault]:
    inference, code = _wording(facts).name("inference"), "disagrees:inference:inference"
    varies = f"{inference} gives one observation another distribution each time, but should repeat"
    if facts.get("acts_in_training_mode"):
        yield Fault(
            TRAINING_MODE,
            "the module acts in training mode, but should act in evaluation mode",
            "Confirmed: it gives another distribution after eval(). RLlib does not call that "
            "here, so dropout and batch normalisation act as in training.",
            "Use config = act_in_eval_mode(config), from rlconform.remedies, or upgrade Ray.",
        )
    if place := facts.get("dropout"):
        yield Fault(
            f"{code}:dropout",
            varies,
            f"Confirmed: the dropout at {place} stays on in evaluation mode.",
            "Pass it training=self.training, or use an nn.Dropout that the model holds in an "
            "attribute.",
        )
    elif facts.get("inference_varies") and not facts.get("acts_in_training_mode"):
        cause = "Something draws random numbers outside training."
        yield Fault(code, varies, cause, "Let it follow self.training.")


def _agreement(facts: Behaviour) -> Iterator[Fault]:
    yield from _noise(facts)
    if facts.get("acts_in_training_mode"):  # then the passes cannot agree
        return
    wording = _wording(facts)
    for gap in sorted(facts["gaps"], key=lambda gap: (gap["other"] != "training", gap["one"])):
        if gap["size"] > TOLERANCE:
            yield Fault(
                make_code("disagrees", gap["one"], gap["other"]),
                f"{wording.name(gap['one'])} disagrees with {wording.name(gap['other'])}, by "
                f"{gap['size']:.2g} in {gap['measure']} on the same observations, but should agree",
                f"The policy that acts is not the one that is trained: {wording.passes_differ}.",
                wording.one_pass,
            )


def _listed(layers: list[Layer]) -> str:
    names = [layer["name"] for layer in layers]
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def _untrained(facts: Behaviour, role: str, why: str, layers: list[Layer]) -> Fault:
    """For layers that have one role, and lose their gradient in one way."""
    part = {"actor": "the policy at", "critic": "the critic at"}.get(role, "the trainable")
    message = f"no gradient reaches {part} {_listed(layers)}, but one should"
    if why == NO_OPTIMIZER:
        message = f"no optimizer holds {part} {_listed(layers)}, but one should"
        cause = "These layers get a gradient, and are in no optimizer that steps."
        fix = f"{_wording(facts).give_to_optimizer}, {_OR_FREEZE}"
    elif why == CLIPPED:
        cause = (
            f"Confirmed: vf_clip_param={facts['value_clip']:g} caps the squared error of a value, "
            "and at these rewards every error is above that. With no cap, the same batch gives "
            "these layers a gradient."
        )
        fix = 'Set vf_clip_param=float("inf"), or scale the rewards down.'
    elif why == DISCARDED:
        cause = "They get a gradient, but it is gone when their optimizer steps."
        fix = "Let that optimizer's own loss reach them, and call zero_grad() before backward()."
    elif why == ZERO:
        cause = "The loss depends on these layers, but their gradient is zero in every update."
        fix = "Look for a clamp, a factor of zero, or an activation that is dead or saturated."
    elif role == "other":
        cause = "No loss depends on these layers in a short training."
        fix = "Use them in a loss, remove them, or set requires_grad_(False)."
    else:
        cause, fix = _GRAPH_CUT, f"Keep them in the graph, {_OR_FREEZE}"
    return Fault(make_code("no-gradient", role, *filter(None, [why])), message, cause, fix)


def _gradients(facts: Behaviour) -> Iterator[Fault]:
    untrained = [layer for layer in facts["layers"] if not layer["gradient"]]
    if hidden := [layer for layer in untrained if not layer["registered"]]:
        yield Fault(
            "no-gradient:unregistered",
            f"no optimizer knows the layer {_listed(hidden)}, but it should be trained",
            "It is held in a plain list or dict, or made inside the forward pass.",
            f"Make it in {_wording(facts).constructor}, and hold it in an attribute or an "
            "nn.ModuleList.",
        )
    untrained = [layer for layer in untrained if layer["registered"]]
    groups: dict[tuple[str, str], list[Layer]] = {}
    for layer in untrained:
        role = next(iter(layer["feeds"]), "other")
        groups.setdefault((role, layer.get("why", "")), []).append(layer)
    for (role, why), layers in sorted(groups.items()):
        yield _untrained(facts, role, why, layers)
    trained = [layer for layer in facts["layers"] if "actor" in layer["feeds"]]
    if facts["layers"] and facts["acted"] and not trained and not untrained:
        message = "no trainable layer feeds the policy, but one should"
        cause = "Only the critic learns."
        yield Fault("no-gradient:actor", message, cause, "Unfreeze the policy's layers.")
    if facts.get("critic_learns") is False and not any("critic" in x["feeds"] for x in untrained):
        message = "no gradient can reach the critic's value, but one should"
        fix = "Compute the value with a trainable layer."
        yield Fault("no-gradient:critic", message, _GRAPH_CUT, fix)


def _policy(facts: Behaviour) -> Iterator[Fault]:
    if not facts["is_policy"] or "trainable" not in facts:
        return
    if facts["trainable"] and not facts["acted"]:
        yield Fault(
            "does-not-learn:idle",
            "no agent plays this trainable policy, so it never moves, but it should",
            "policy_mapping_fn did not return it in the episodes that were played.",
            "Map an agent to it, or take it out of policies_to_train.",
        )
    if facts["moved"] and not facts["trainable"]:
        yield Fault(
            "frozen-moves",
            "training moves this policy's weights, but they should stay: it is not among "
            "policies_to_train",
            "It shares a layer with a policy that trains, or something else writes its weights.",
            "Give it layers of its own.",
        )


def _critic(facts: Model) -> Iterator[Fault]:
    seen = [leaf["critic"] for leaf in facts["leaves"] if is_input(leaf) and "critic" in leaf]
    reads = any(map(is_read, seen)) if seen else facts["behaviour"].get("critic_reads", True)
    if "critic_learns" in facts["behaviour"] and not reads:
        yield Fault(
            "critic-blind",
            "the critic gives every observation the same value, but should tell them apart",
            "No part of the observation reaches its output.",
            "Compute the value from the observation.",
        )


def covered(facts: Behaviour) -> list[str]:
    """A line for each property that was checked, in a model that has no fault."""
    lines, name = [], _wording(facts).name
    if modes := {gap[side] for gap in facts["gaps"] for side in ("one", "other")}:
        names = [name(mode) for mode in _PASSES if mode in modes]
        still = ", ".join(facts.get("held_still", ()))
        lines.append(
            f"{', '.join(names[:-1])} and {names[-1]} agree"
            + f", with {still} held still" * bool(still)
        )
    elif facts.get("distribution") or (facts["layers"] and facts["acted"]):
        lines.append("its forward passes give nothing that can be compared")
    if facts["layers"]:
        lines.append(f"all {len(facts['layers'])} trainable layers get a gradient")
    if facts.get("trainable") is False and facts["is_policy"]:
        lines.append("it is frozen, and does not move")
    if facts["masked"]:
        lines.append(f"masked actions have no probability in {', '.join(sorted(facts['masked']))}")
    if facts.get("actions"):
        through = f" through {facts['distribution']}" if "distribution" in facts else ""
        lines.append(f"all {facts['actions']} actions{through} lie in {facts['action_space']}")
    elif facts["is_policy"]:
        lines.append("no agent played it, so its model was not examined")
    return [*lines, *dict.fromkeys(facts.get("remarks", ()))]
