"""Does each weight get a gradient, and a step that uses it just once?"""

from rlconform.questions.audit.outcome import place_in_words
from rlconform.questions.audit.result import Checked, NotChecked, Problem, Result, listed
from rlconform.questions.audit.runs import Fact, Facts

#: For each reason that a weight has no gradient: the message, the fix, and whether it can be meant.
_NO_GRADIENT = {
    "cut": (
        "the forward pass uses {}, but no loss gives it a gradient, so it never learns.",
        "Add its term to the loss. Look for a `detach()`, `no_grad()`, `.item()`, `.data` or "
        "`torch.tensor()` on the way, and for `sample()` where `rsample()` is needed.",
        False,
    ),
    "cleared": (
        "the gradient of {} is cleared before the step, but should last until after it.",
        "Keep the order `zero_grad()`, `backward()`, `step()`.",
        False,
    ),
    "zero": (
        "the gradient of {} is exactly zero in every update, but should move it.",
        "Look for a factor of zero, a rounding, or two terms that cancel.",
        True,
    ),
    "unused": (
        "an optimizer holds {}, but no forward pass has used it.",
        "Call it in the forward pass, or remove it.",
        True,
    ),
    "frozen": (
        "an optimizer holds {}, but its `requires_grad` is false, so it never learns.",
        "Set `requires_grad` to true, unless it is frozen on purpose.",
        True,
    ),
}
_DISCARDED = 2


def _unoptimised(fact: Fact, watched: Fact) -> Problem:
    names = listed(fact["weights"])
    if not fact["held"]:
        return Problem(
            f"a loss gives {names} a gradient, but no optimizer holds it, so it never learns.",
            fact["at"],
            "Give its parameters to the optimizer. Layers in a plain list need `nn.ModuleList`, "
            "and a plain tensor `nn.Parameter`. If it should stay as it is, call "
            "`requires_grad_(False)` on it.",
            # Until the program acts again, it may yet update the weight by hand.
            can_be_meant=not (watched["rounds"] or watched["ended"]),
        )
    if fact["steps"]:
        message = f"the learning rate of {names} is 0 in all {fact['steps']} steps, but should not."
        return Problem(message, fact["at"], "Check the learning rate and its schedule.")
    return Problem(
        f"a loss gives {names} a gradient, but its optimizer never takes a step.",
        fact["at"],
        "Call this optimizer's `step()` after `backward()`.",
        can_be_meant=not (watched["ended"] or fact["discarded"] >= _DISCARDED),
    )


def check_optimised(facts: Facts) -> Result:
    seen, watched = facts.of("gradients")[0], facts.of("watched")[0]
    if not watched["backward_passes"]:
        return NotChecked("no `backward()` is called")
    problems = [_unoptimised(one, watched) for one in seen["unoptimised"]]
    if not (problems or seen["most_steps"]):
        return NotChecked("no optimizer takes a step")
    return Checked(f"the weights that {watched['backward_passes']} backward passes reach", problems)


def check_gradients_arrive(facts: Facts) -> Result:
    seen = facts.of("gradients")[0]
    if not seen["most_steps"]:
        return NotChecked("no optimizer takes a step")
    problems = []
    for one in seen["without_gradient"]:
        if one["why"] == "zero" and not seen["any_nonzero"]:
            return NotChecked("every gradient is zero, as it can be until a first reward")
        message, fix, can_be_meant = _NO_GRADIENT[one["why"]]
        can_be_meant &= not one["all"]  # an optimizer that moves nothing at all is not meant
        problems.append(
            Problem(message.format(listed(one["weights"])), one["at"], fix, can_be_meant)
        )
    return Checked(f"{seen['weights']} tensors of weights in the optimizers", problems)


def _stale(fact: Fact) -> Problem:
    names, made = listed(fact["weights"]), fact["backward"]
    source = "that an earlier step has used"
    if fact["foreign"]:
        source = "of another optimizer's loss"
        source += f" ({place_in_words(made['file'], made['line'])})" if made["file"] else ""
    return Problem(
        f"this step of {names} includes the gradient {source}, but should use only its new one.",
        fact["at"],
        "Call this optimizer's `zero_grad()` just before its loss's `backward()`.",
    )


def check_cleared(facts: Facts) -> Result:
    seen = facts.of("gradients")[0]
    if seen["most_steps"] < 2:
        return NotChecked("no optimizer takes a second step")
    return Checked(f"{facts.of('watched')[0]['updates']} steps", [*map(_stale, seen["stale"])])
