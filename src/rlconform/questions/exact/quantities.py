"""For each quantity that the probe compares: the question that it belongs to, and what to do."""

from typing import NamedTuple


class Quantity(NamedTuple):
    question: str
    fix: str


def _all(question: str, fix: str, *names: str) -> dict[str, Quantity]:
    return dict.fromkeys(names, Quantity(question, fix))


QUANTITIES = {
    **_all(
        "gradients",
        "Compare the loss with the published rule, which rlconform has in probe/observe/rules.",
        *("gradient", "update's noise", "first temperature", "KL coefficient"),
    ),
    **_all(
        "gradients",
        "Give the weight to an optimizer, and let no clamp or detach keep the loss from it.",
        "trained weight",
    ),
    **_all(
        "gradients",
        "Let each optimizer step as often, and at the rate, that the settings say.",
        *("learning rate", "optimizer step", "number of updates", "batch size"),
    ),
    **_all("gradients", "Average the learners' gradients.", "gradient of two learners"),
    **_all(
        "advantages",
        "Bootstrap from an episode's true last observation unless it terminated, and start each "
        "episode's sum anew.",
        *("value target", "stored value"),
    ),
    **_all("advantages", "Take off the values, and scale over real steps only.", "advantages"),
    **_all(
        "targets",
        "Make the target network a deep copy, keep it in evaluation mode, and move its weights and "
        "buffers as the settings say.",
        *(
            "target's memory",
            "target's start",
            "target's move",
            "target's buffer",
            "target's period",
        ),
    ),
    **_all(
        "steps",
        "Store a copy of what the environment gave, with each episode's true last observation.",
        *("observation", "next observation", "action", "action mask", "reward", "terminated flag"),
        *("truncated flag", "info", "number of steps", "reset step's reward and flags"),
    ),
    **_all("steps", "Discount once for each step that is summed.", "discount"),
    **_all("steps", "Let the learner have every step alike.", "replay", "number of uses"),
    **_all("steps", "Set each row's priority from its own TD error.", "importance weights"),
    **_all(
        "steps",
        "Take a new goal from the row's own episode, and compute its reward again.",
        *("hindsight goal", "number of hindsight rows"),
    ),
    **_all("steps", "Count each observation and each return once.", "statistics"),
    **_all("steps", "Start each return anew with its own episode.", "normalised reward"),
    **_all(
        "acting",
        "Act with the latest weights, in evaluation mode, on the observation that is stored.",
        *("mode for acting", "stored log-probability", "masked action"),
    ),
    **_all(
        "acting",
        "Carry each episode's state on from step to step, and reset it with that episode alone.",
        *("policy from the stored state", "value from the stored state", "action with its noise"),
    ),
    **_all(
        "acting",
        "Explore as the settings say, with noise of its own for each step and environment.",
        *("spread of the actions", "acting noise", "exploration rate"),
    ),
    **_all(
        "evaluation",
        "Evaluate the most likely legal action in evaluation mode, with the training's statistics.",
        *("evaluation's action", "mode for evaluation", "evaluation's mean return"),
    ),
    **_all(
        "figures",
        "Sum each episode's own rewards and steps, once.",
        *("reported returns", "reported lengths", "reported number of steps"),
        *("reported return of a module", "smoothed return"),
    ),
}
