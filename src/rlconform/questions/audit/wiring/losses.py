"""Does the loss keep its rows apart, and see the policy that acted?"""

from rlconform.questions.audit.result import Checked, NotChecked, Problem, Result
from rlconform.questions.audit.runs import Facts

#: The share of rows that must differ. A squashed action at its bound loses its digits by rounding.
_DIFFERING = 0.05
_LOG_PROB_FIXES = {
    "": "Store the action as it was sampled, before any clipping, with the observation that the "
    "network was given. Compute the log-probability in the same way in both places, and index "
    "every column of the batch alike.",
    "noise": "The update draws random numbers. Unless it perturbs the policy on purpose, evaluate "
    "the stored action and draw no new one.",
    "dropout": "The update applies dropout. Remove it, or keep the network in `eval()` mode.",
    "batch normalisation": "The update normalises by its own batch. Use `nn.LayerNorm`, or keep "
    "the network in `eval()` mode.",
}


def check_broadcasts(facts: Facts) -> Result:
    seen = facts.of("broadcasts")[0]
    if not seen["losses"]:
        return NotChecked("no loss was seen being computed")
    problems = [
        Problem(
            f"the shapes {tuple(one['shapes'][0])} and {tuple(one['shapes'][1])} broadcast, so the "
            "loss pairs every row with every other, but should pair each with its own.",
            one["at"],
            "Give both the same shape, with `squeeze(-1)` or `unsqueeze(-1)`.",
        )
        for one in seen["found"]
    ]
    return Checked(f"the operations behind {seen['losses']} losses", problems)


def check_softmax(facts: Facts) -> Result:
    seen = facts.of("softmax")[0]
    if not (seen["seen"] or seen["found"]):
        return NotChecked("there is no softmax")
    problems = [
        Problem(
            f"a softmax runs over dimension {one['dim']} of an output of shape "
            f"{tuple(one['shape'])}, which is the batch, but should run over each row's actions.",
            one["at"],
            "Use `dim=-1`.",
            can_be_meant=not one["of_actions"],
        )
        for one in seen["found"]
    ]
    return Checked(f"{seen['seen']} calls", problems)


def check_log_probs(facts: Facts) -> Result:
    seen = facts.of("log-probs")[0]
    if not (compared := seen["ratio"] or seen["lookup"]):
        return NotChecked("the first update computes no stored action's probability again")
    problems = []
    if compared["differing"] > _DIFFERING * compared["rows"]:
        message = (
            f"before any weight has changed, {compared['differing']} of {compared['rows']} "
            f"log-probabilities in the update differ from those when acting, by up to "
            f"{compared['largest']:.2g}, but should be equal."
        )
        cause = compared["cause"]
        problems.append(Problem(message, compared["at"], _LOG_PROB_FIXES[cause], cause == "noise"))
    if seen["stuck_at"]:
        problems.append(
            Problem(
                "the ratio of probabilities stays exactly 1 after the weights have changed, but "
                "should compare the policy with the one that acted.",
                seen["stuck_at"],
                "Store the log-probabilities when acting, and do not compute them again.",
            )
        )
    return Checked(f"{compared['rows']} log-probabilities of the first update", problems)


def check_acting_mode(facts: Facts) -> Result:
    seen = facts.of("training mode")[0]
    if not seen["acting_passes"]:
        return NotChecked("no network was seen choosing an action")
    problems = [
        Problem(
            f"actions are chosen with {one['layer']} in training mode, so the update sees another "
            "policy than the one that acted. It should be in evaluation mode.",
            one["at"],
            "Call the network's `eval()` before acting, and `train()` before the update.",
        )
        for one in seen["found"]
    ]
    return Checked(f"{seen['acting_passes']} passes that acted", problems)
