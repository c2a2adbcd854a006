"""Does a model act as it trains, learn in every part, and keep to its mask and action space?"""

from collections.abc import Iterator
from dataclasses import dataclass

from rlconform.core.verdict import make_code
from rlconform.probe.protocol import Model
from rlconform.probe.protocol.setups import Behaviour, Layer
from rlconform.questions.models.leaf_checks import is_input, is_read

#: Rounding makes two passes over batches of different sizes differ by about a hundredth of this.
TOLERANCE = 2e-4
#: Masking by `logits + log(mask + 1e-8)` stays below this. Subtracting 10 from a logit does not.
MOST_MASKED_PROBABILITY = 1e-6
_NAMES_SHOWN = 4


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
    checks = (_numbers, _distribution, _mask, _actions, _agreement, _gradients, _policy)
    return [fault for check in checks for fault in check(found)] + list(_critic(facts))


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
    if misfit := facts.get("misfit"):
        yield Fault(
            "wrong-distribution",
            f"{misfit} through {facts['distribution']}, but should give actions of "
            f"{facts['action_space']}",
            "The last layer or the distribution's class does not fit the action space.",
            "Give one logit for each discrete choice, and a mean and a log deviation for each "
            "number of a Box.",
        )


def _mask(facts: Behaviour) -> Iterator[Fault]:
    chances = {stray["stage"]: 1.0 for stray in facts.get("illegal", ())} | facts["masked"]
    leaks = {mode: p for mode, p in chances.items() if p > MOST_MASKED_PROBABILITY}
    if not leaks and facts.get("illegal"):
        leaks = {facts["illegal"][0]["stage"]: 1.0}
    if modes := [mode for mode in ("inference", "exploration", "training") if mode in leaks]:
        most = min(max(leaks.values()), 1)
        yield Fault(
            make_code("mask-ignored", *modes),
            f"an action that {facts.get('mask', 'the mask')} forbids is up to {most:.2g} times as "
            f"likely as the best in {' and '.join(modes)}, but should have no probability",
            "The mask is not applied to the logits there, or too weakly.",
            "In every forward pass, set the logits of masked actions to -1e9. If that part of the "
            "observation is no action mask, state its layout as vector.",
        )


def _actions(facts: Behaviour) -> Iterator[Fault]:
    for stray in facts.get("outside", ())[:1]:
        yield Fault(
            "action-outside-space",
            f"in {stray['stage']} the environment gets {stray['path']} as {stray['found']}, but "
            f"it should lie in {stray['space']}",
            "Nothing between the model and the environment brings the action into its space.",
            "Leave normalize_actions on, or set clip_actions. Let a Discrete start at 0.",
        )


def _agreement(facts: Behaviour) -> Iterator[Fault]:
    if facts.get("inference_varies"):
        yield Fault(
            "disagrees:inference:inference",
            "inference gives one observation another distribution each time, but should repeat",
            "Dropout or noise stays on outside training.",
            "Let it follow self.training, or keep it out of _forward_inference.",
        )
    for gap in sorted(facts["gaps"], key=lambda gap: (gap["other"] != "training", gap["one"])):
        if gap["size"] > TOLERANCE:
            yield Fault(
                make_code("disagrees", gap["one"], gap["other"]),
                f"{gap['one']} disagrees with {gap['other']}, by {gap['size']:.2g} in "
                f"{gap['measure']} on the same observations, but should agree",
                "The policy that acts is not the one that is trained: the forward passes differ, "
                "or the env runner's connectors differ from the learner's.",
                "Compute the distribution in one _forward that all three passes use.",
            )


def _listed(layers: list[Layer]) -> str:
    names = [layer["name"] for layer in layers]
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def _gradients(facts: Behaviour) -> Iterator[Fault]:
    untrained = [layer for layer in facts["layers"] if not layer["gradient"]]
    if hidden := [layer for layer in untrained if not layer["registered"]]:
        yield Fault(
            "no-gradient:unregistered",
            f"no optimizer knows the layer {_listed(hidden)}, but it should be trained",
            "It is held in a plain list or dict, or made inside the forward pass.",
            "Make it in setup(), and hold it in an attribute or an nn.ModuleList.",
        )
    untrained = [layer for layer in untrained if layer["registered"]]
    cut = "A detach(), a no_grad() or a new tensor lies between these layers and the loss."
    fix = "Keep them in the graph, or set requires_grad_(False) if they are meant to stay fixed."
    for role, part in (("actor", "the policy"), ("critic", "the critic")):
        if layers := [layer for layer in untrained if layer["feeds"][:1] == [role]]:
            message = f"no gradient reaches {part} at {_listed(layers)}, but one should"
            yield Fault(f"no-gradient:{role}", message, cut, fix)
    if layers := [layer for layer in untrained if not layer["feeds"]]:
        yield Fault(
            "no-gradient:other",
            f"no gradient reaches the trainable {_listed(layers)}, but one should",
            "No loss depends on these layers in a short training.",
            "Use them in a loss, remove them, or set requires_grad_(False).",
        )
    trained = [layer for layer in facts["layers"] if "actor" in layer["feeds"]]
    if facts["layers"] and facts["acted"] and not trained and not untrained:
        message = "no trainable layer feeds the policy, but one should"
        cause = "Only the critic learns."
        yield Fault("no-gradient:actor", message, cause, "Unfreeze the policy's layers.")
    if facts.get("critic_learns") is False and not any("critic" in x["feeds"] for x in untrained):
        message = "no gradient can reach the critic's value, but one should"
        yield Fault("no-gradient:critic", message, cut, "Compute the value with a trainable layer.")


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
    """What was seen to hold, in a model that has no fault."""
    lines = []
    if modes := {gap[side] for gap in facts["gaps"] for side in ("one", "other")}:
        names = [mode for mode in ("inference", "exploration", "training") if mode in modes]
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
