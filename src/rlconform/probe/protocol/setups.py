"""A team's own setup, and what its models do beyond reading an observation."""

from __future__ import annotations

from typing import Any, TypedDict

#: As a recipe's `env`: its `env_config` then describes an environment of the user's.
OWN_ENV = "rlconform_probe.envs.user:from_context"
#: The stage of an error that our own experiments raised, after the setup had worked.
EXAMINATION = "examination"
#: Why a layer is never stepped with a gradient.
#: NO_OPTIMIZER: it gets one, but no optimizer holds it. DISCARDED: it gets one, which is gone at
#: the step. ZERO: it gets only zeros. CLIPPED: it gets only zeros while the value loss is clipped.
NO_OPTIMIZER, DISCARDED, ZERO, CLIPPED = "no-optimizer", "discarded", "zero", "clipped"


class Own(TypedDict, total=False):
    """The part of a recipe that is the user's."""

    #: Imports and relative paths start here.
    folder: str
    #: Modules or files to import first, for the names that they register.
    imports: list[str]
    #: `FILE.py:NAME` or `package.module:NAME` of a config, or a checkpoint's folder.
    source: str
    #: `FILE.py:CLASS` or `package.module:CLASS` that loads the source, where that names no class.
    algorithm_class: str
    #: Settings from a file, which the budget may shrink.
    filed: dict[str, Any]
    #: Each takes the config and returns it.
    functions: list[str]
    #: The config names its own environment.
    keeps_env: bool
    #: The keys of the recipe's `config` that are our budget. The others are applied unchanged.
    budget: list[str]
    #: The number of runners that the user has typed.
    runners: int
    #: The user's own batch sizes and numbers of runners are kept.
    full_size: bool
    #: Its models are examined, so all runs in the probe's own process.
    examined: bool
    #: Each of these agents gets a policy of its own.
    agents: list[Any]
    #: For an experiment: the module of one of the library's connectors, which is left out.
    without: str
    #: For the user to read: how the setup was taken.
    notes: list[str]


class Source(TypedDict, total=False):
    """What a config or a checkpoint is for."""

    #: The nearest algorithm of the library's. Empty where it does not say.
    algorithm: str
    #: It derives from none of the library's algorithms.
    is_new: bool
    #: The source belongs to the library that was asked.
    claimed: bool
    #: How a script gets it: "object", "function", "dict", "dict function", or not at all: "saved".
    form: str
    #: The environment that it names, if that can be made: "class", "registered" or "id".
    env: str
    #: The name of an environment that is not known here.
    unknown_env: str
    #: For a checkpoint of one agent: the described `space` and `actions`.
    spaces: dict[str, Any]
    problem: str


class Gap(TypedDict):
    """How far two forward passes are apart on the same observations."""

    one: str
    other: str
    #: What was compared: "log-probability" or "action".
    measure: str
    size: float


class _Layer(TypedDict):
    name: str
    #: What it feeds: "actor", "critic", both, or neither.
    feeds: list[str]
    gradient: bool
    #: The model lists it among its parts, so an optimizer can find it.
    registered: bool


class Layer(_Layer, total=False):
    #: NO_OPTIMIZER, DISCARDED, ZERO or CLIPPED. Empty where no loss depends on the layer.
    why: str


class Behaviour(TypedDict, total=False):
    library: str
    #: The agents that it acted for. Absent where there is one agent.
    agents: list[str]
    is_policy: bool
    acted: bool
    trainable: bool
    moved: bool
    #: The critic's value depends on a trainable weight.
    critic_learns: bool
    #: Where the critic takes only the learner's batches: whether their observations change it.
    critic_reads: bool
    #: What could not be examined in the usual way, and why.
    remarks: list[str]
    layers: list[Layer]
    #: Where a NaN or an infinity came up: a forward pass, or "gradient".
    not_finite: list[str]
    gaps: list[Gap]
    #: The same observation gave inference another distribution.
    inference_varies: bool
    #: The file and line of a dropout that changes what inference gives.
    dropout: str
    #: The library leaves the model in training mode to act, and that changes what it gives.
    acts_in_training_mode: bool
    #: The target networks whose output layer is that of a trained network.
    shared_targets: list[str]
    #: The bound on a value's squared error, if that bound keeps a layer from learning.
    value_clip: float
    #: Layers such as dropout, which were kept in evaluation mode to compare the passes.
    held_still: list[str]
    mask: str
    #: For each forward pass, the most probability that it gave to a masked action.
    masked: dict[str, float]
    action_space: str
    distribution: str
    #: What a forward pass gives that the action space has no use for.
    misfit: str
    #: The library's own distribution was given a MultiDiscrete with several axes.
    has_action_grid: bool
    actions: int
    #: Actions that reached the environment, though outside its space or masked by it.
    outside: list[dict[str, Any]]
    illegal: list[dict[str, Any]]


class Checked(TypedDict, total=False):
    """What a library's own checker says of an environment."""

    checker: str
    error: str
    warnings: list[str]
