"""What a library tells of one training, so that it can be watched and compared."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from ...envs.numbered import Step, StepLog, by_copy
from ...protocol import Recipe
from ..rules.advantages import GAE
from ..rules.rule import Batch, Networks, Rule
from .tally import Tally


class Targets(NamedTuple):
    """Target networks, and how the library says that they follow."""

    #: Each source module with its target.
    pairs: Sequence[tuple[Any, Any]]
    rate: float
    #: They move once in each `period` of `unit`, which is "updates" or "steps". The period is
    #: None where it depends on the timing of threads.
    period: int | None
    unit: str
    #: The rate for buffers, such as those of batch norm, if it is another.
    buffer_rate: float | None = None


class Replay(NamedTuple):
    gamma: float
    n_step: int = 1
    #: For prioritised replay: alpha times beta.
    priority_exponent: float = 0


class Evaluation(NamedTuple):
    #: As the policy should have seen them. None stands for an observation that is not known.
    steps: list[Step]
    #: The mean return that the library reports, and the true one.
    reported: float
    right: float


def recipe_to_save(recipe: Recipe, **changes: Any) -> Recipe:
    """For a row with `saved_with`: the recipe of the checkpoint. Its steps are not logged."""
    unlogged = {key: value for key, value in recipe["env_config"].items() if key != "log"}
    config = {**recipe["config"], **recipe["saved_with"], **changes}
    return {**recipe, "config": config, "env_config": unlogged}


class Training(ABC):
    """An algorithm that has been built on the numbered environment, and has not trained yet."""

    log: StepLog
    #: The modules that hold every network, and further tensors that are trained.
    modules: Sequence[Any]
    extras: Mapping[str, Any] = {}
    networks: Networks
    optimizers: Mapping[str, Any]
    #: For a part that is not trained in every update: its period.
    delays: Mapping[str, int] = {}
    #: Whether an optimizer's gradient is computed after the earlier optimizers have stepped.
    steps_in_turn = False
    targets: Targets | None = None
    gae: GAE | None = None
    #: Whether the advantages of a whole rollout are standardised.
    standardises_rollout = False
    #: Whether the values behind the advantages are computed in training mode.
    values_in_training_mode = False
    replay: Replay | None = None
    #: How often a step of a rollout is learnt from, if the library promises that.
    uses: range | None = None
    #: It samples while it learns, so only the first rollout's weights are known.
    asynchronous = False
    #: Each copy takes one step beyond the end of a rollout. A later batch gets that step.
    steps_ahead = False
    #: The steps that had been taken as each iteration began, where one may bring no update.
    iteration_starts: Sequence[int] = ()

    @abstractmethod
    def run(self, before_update: Callable[[Batch], None]) -> None:
        """The library's own training loop. Calls back with the batch of each gradient step."""

    @abstractmethod
    def rule(self) -> Rule:
        """The published rule, with the settings that hold for the gradient step that begins now."""

    @abstractmethod
    def rate(self, optimizer: str) -> float:
        """The learning rate that the settings give this optimizer now."""

    def handed_over(self, steps: list[Step]) -> list[Step]:
        """Of the steps that have been taken, those that the learner may have."""
        lasts = {copy[-1].key for copy in by_copy(steps)} if self.steps_ahead else set()
        return [step for step in steps if step.key not in lasts]

    def as_acted(self, steps: list[Step]) -> list[Step]:
        """The steps as the policy should have seen them, behind normalisers and frame stacks."""
        return steps

    def as_learnt(self, steps: list[Step], taken: int) -> list[Step]:
        """The same for a gradient step that comes after `taken` of them."""
        return self.as_acted(steps)

    def relabelled(self, step: Step, episode: list[Step], observation: Any, tally: Tally) -> Step:
        """The step as it should be in a row with this observation, if replay may change rows."""
        return step

    def to_environment(self, action: Any) -> Any:
        """What the environment should get for an action of the networks."""
        return action

    def explored(self, step: Step, action: Any) -> Any:
        """The action that a deterministic policy's should become, or None if that is random."""
        return None

    def evaluate(self) -> Evaluation | None:
        """The library's own evaluation, with no exploration."""
        return None

    def compare_more(self, tally: Tally, batches: Sequence[Batch]) -> None:
        """What only this library has, such as its reported returns."""
        return None

    def tensors(self) -> dict[str, Any]:
        """Every weight and buffer, under its first name."""
        named: dict[int, tuple[str, Any]] = {}
        for number, module in enumerate(self.modules):
            for name, tensor in module.state_dict(keep_vars=True).items():
                named.setdefault(id(tensor), ("target." * bool(number) + name, tensor))
        for name, tensor in self.extras.items():
            named.setdefault(id(tensor), (name, tensor))
        return {name: tensor for name, tensor in named.values() if tensor.is_floating_point()}
