"""The causes and fixes that must be worded in the terms of the user's library."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Wording:
    """The defaults suit any library."""

    #: What the library calls the passes "inference", "exploration" and "training".
    passes: dict[str, str] = field(default_factory=dict)
    constructor: str = "__init__()"
    passes_differ: str = "the forward passes differ"
    one_pass: str = "Compute the distribution in one method that all passes use."
    keep_actions_inside: str = "Clip each action to its space. Let a Discrete start at 0."
    apply_mask: str = "In every forward pass, set the logits of masked actions to -1e9."
    give_to_optimizer: str = "Give them to an optimizer"
    save_it: str = "Save it with the checkpoint, and set it again after the restore."
    save_with_optimizer: str = (
        "Save the state_dict of each, and load these into a network and an optimizer built "
        "together."
    )
    save_experience: str = "Save the replay buffer too, and load it before training goes on."

    def name(self, forward_pass: str) -> str:
        return self.passes.get(forward_pass, forward_pass)


_BY_LIBRARY = {
    "rllib": Wording(
        constructor="setup()",
        passes_differ=(
            "the forward passes differ, or the env runner's connectors differ from the learner's"
        ),
        one_pass="Compute the distribution in one _forward that all three passes use.",
        keep_actions_inside=(
            "Leave normalize_actions on, or set clip_actions. Let a Discrete start at 0."
        ),
        give_to_optimizer="Register them in the learner's configure_optimizers_for_module()",
    ),
    "sb3": Wording(
        passes={"inference": "predict()", "exploration": "the rollout", "training": "the update"},
        passes_differ="the policy's forward() and evaluate_actions() differ",
        one_pass="Compute the distribution in one method that both of them call.",
        apply_mask=(
            "Only sb3-contrib's MaskablePPO applies a mask: use it, and give the environment a "
            "method action_masks()."
        ),
        give_to_optimizer="Build the optimizer from policy.parameters(), once all layers exist",
        save_it=(
            "Keep it in an attribute that _excluded_save_params() does not list, or save it "
            "beside the model and set it again after load()."
        ),
        save_with_optimizer=(
            "Make both in _setup_model(), and list both in _excluded_save_params() and in the "
            "first list of _get_torch_save_params()."
        ),
        save_experience=(
            "Save with CheckpointCallback(..., save_replay_buffer=True) or "
            "model.save_replay_buffer(FILE), and call model.load_replay_buffer(FILE) after load(). "
            "Then set save_replay_buffer = true in the algorithm's config here."
        ),
    ),
}


def wording_of(library: str) -> Wording:
    return _BY_LIBRARY.get(library, Wording())
