"""What the driver may ask of a probe, and the facts that come back. Both sides import this folder.

A request holds the keyword arguments of the operation's function. All of it travels as JSON.
"""

from __future__ import annotations

from typing import Any, Callable, Dict, Generic, Iterator, Mapping, TypedDict, TypeVar

from .layouts import is_image as is_image
from .setups import Behaviour, Checked, Own, Source

#: A library's or a user's own settings. Their keys are not ours to declare.
Settings = Dict[str, Any]
#: The folders of the probe that serve a library's algorithms, each with the package that it needs.
LIBRARIES = {"rllib": "ray", "sb3": "stable_baselines3"}

# ---------------------------------------------------------------- spaces


class Space(TypedDict, total=False):
    """A Gymnasium space in plain values."""

    kind: str
    #: A Dict's members by name, or a Tuple's in a list.
    spaces: Any
    shape: list[int]
    dtype: str
    #: Each is a number, or nested lists of numbers.
    low: Any
    high: Any
    n: Any
    start: Any
    #: What a Sequence, a Graph or a OneOf is made of, and the options of these and of a Text.
    of: Any
    options: Settings
    #: What the user says that it is. See layouts.py.
    layout: str


def leaves(
    node: Any, members: Callable[[Any], Any] = lambda node: node, keys: tuple[Any, ...] = ()
) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each leaf with the keys that lead to it. `members` gives a branch's mapping or sequence."""
    inside = members(node)
    if not isinstance(inside, (Mapping, tuple, list)):
        yield keys, node
        return
    for key, child in inside.items() if isinstance(inside, Mapping) else enumerate(inside):
        yield from leaves(child, members, (*keys, key))


# ---------------------------------------------------------------- recipes


class _Change(TypedDict):
    text: str
    #: A part of a recipe.
    changes: Settings


class Encoder(_Change, total=False):
    """A fix for `rlconform model` to try."""

    #: The model setting that tells it each leaf's layout. It then needs no wrapper.
    layouts_in: str


class Recipe(TypedDict, total=False):
    """How to run one algorithm on a tiny budget, or changes to that. See docs/extending.md."""

    library: str
    algorithm: str
    #: For the library "custom": the class, as `FILE.py:CLASS` or `package.module:CLASS`.
    agent: str
    like: str
    restores: list[str]

    config: Settings
    models: Settings
    evaluation: Settings
    flattening: Settings
    multi_agent: Settings
    where_known: Settings
    module: str
    remedies: list[str]
    encoders: list[Encoder]
    own: Own

    env: str
    env_config: Settings
    unwrapped: bool
    wrap: list[str]
    #: What the user says of the observation's parts, and what the steps of `wrap` are told.
    layouts: dict[str, str]
    wrap_layouts: dict[str, str]
    showing: str
    actions: str | Space
    policies: list[str]
    mapping: str
    trains_on: list[str]
    flattened_trains_on: list[str]

    runners: int
    learns_on_runners: bool
    acts_alone: bool
    threaded: bool
    runs: int
    offline: bool
    learns: bool
    needs: list[str]
    needs_with: dict[str, list[str]]
    not_run: str
    fixed_observations: str


# ---------------------------------------------------------------- facts


class Raised(TypedDict):
    """An exception, at its root cause."""

    type: str
    message: str
    stage: str
    file: str
    line: int
    #: It came from a `raise` statement.
    deliberate: bool
    in_forward: bool
    traceback: str


class Lacking(TypedDict):
    """A package or a device that the target does not have."""

    name: str
    reason: str
    fix: str


class Reply(TypedDict, total=False):
    """It holds `facts`, `error` or `missing`."""

    facts: Any
    error: Raised
    missing: Lacking
    #: The probe is unfit for another request.
    spent: bool


class Installed(TypedDict):
    executable: str
    versions: dict[str, str]
    #: When each file that lists a library's algorithms was last changed.
    registries: dict[str, int]


class Registry(TypedDict, total=False):
    """What a library offers. Where it does not import, `missing` or `problem` says why."""

    adapter: str
    algorithms: list[str]
    #: Only a network namespace keeps this version on loopback.
    needs_namespace: bool
    missing: Lacking
    problem: str


class SettingNames(TypedDict):
    algorithm: list[str]
    model: list[str]
    #: The setting that holds the model's settings.
    model_table: str
    framework: str
    default_runners: int
    #: For a setting, or `model.` and a model's, the kinds of value that it takes.
    kinds: dict[str, list[str]]
    #: For such a setting, the words that it takes, or the keys of its table.
    words: dict[str, list[str]]


class Event(TypedDict):
    stage: str
    step: int
    #: A digest for each name.
    tensors: dict[str, str]


class Placement(TypedDict, total=False):
    asked_device: str
    #: As in "cuda:0". Empty where the weights are in another process.
    weights_on: list[str]


class Stray(TypedDict, total=False):
    """A part of an observation that lies outside its space."""

    stage: str
    step: int
    path: str
    found: str
    space: str


class Run(Placement, total=False):
    """A training, or some episodes of an environment."""

    seed: int
    trace: list[Event]
    #: False for an algorithm that has no weights.
    learns: bool
    #: The first weight that holds a NaN at the end. Empty if there is none.
    nan_in: str
    #: Each env runner's first steps.
    streams: dict[str, list[Event]]
    #: Our own time limit ended it.
    cut_short: bool
    #: Groups of names that it may walk in the order of their hashes.
    names: list[list[str]]
    #: How many observations an environment gave, and those that lie outside its space.
    observations: int
    outside: list[Stray]
    #: The agents that it showed an observation, where there are several.
    agents: list[str]
    checkpoint: str
    device: str
    deterministic: bool
    cudnn_benchmark: bool
    cublas_workspace: str | None


class Returns(TypedDict):
    random: float
    trained: float


class Entry(TypedDict):
    """The first layer that a leaf of the observation reaches."""

    kind: str
    channel_axis: int
    width: int


class Leaf(TypedDict, total=False):
    path: str
    kind: str
    shape: list[int]
    dtype: str
    entry: Entry | None
    changes_output: bool
    #: For each layer that it reaches: the kind, and the shapes that go in and come out.
    route: list[list[Any]]
    #: For each discrete component, a row for each value: the entry layer's inputs that vary.
    codes: list[list[list[float]]]
    #: For each of its axes, the axis of the entry layer's input that it lands on, or
    #: -1 where its values are mixed into one.
    axes: list[int | None]
    #: The least and the most of a Box, and what the user says that the leaf is.
    low: float
    high: float
    layout: str
    #: It has one value only.
    constant: bool
    #: It changes the output, and passes no layer on its way there.
    direct: bool
    #: The name of each layer in `route`.
    layers: list[str]
    #: The same facts, for the critic.
    critic: Any


class Model(TypedDict, total=False):
    model: str | None
    parameters: int | None
    leaves: list[Leaf]
    #: Whether a training step moved the weights. None where none was taken.
    trained: bool | None
    #: The first weight that holds a NaN after that step.
    nan_in: str
    cut_short: bool
    error: Raised
    behaviour: Behaviour
    #: Where a setup has several models: each of them, by its name. The leaves are then theirs.
    policies: dict[str, Any]


class AgentSpaces(TypedDict):
    agent: Any
    space: Space
    actions: Space


class Fitted(TypedDict, total=False):
    """A user's setup under our budget."""

    algorithm: str
    runners: int
    evaluates: bool
    #: The library's API that it runs on shows the whole model.
    whole: bool
    #: Why its models cannot be examined at all.
    unfollowed: str
    #: Its environment's spaces; with one agent, under the name None. Empty if it cannot be made.
    agents: list[AgentSpaces]
    has_policies: bool
    #: Where it lists the policies to train: those, and all that it has.
    trained: list[str]
    policies: list[str]
    changed: list[str]
    notes: list[str]
    #: The settings of each model, and those of the config that its class does not have.
    model_settings: list[Settings]
    strays: list[str]
    #: The words in the user's own model classes. Absent where there are none.
    own_words: list[str]
    #: The names of the user's own classes for the model, which no fix may replace.
    own_classes: list[str]
    #: The name of the policy that its library gives such observations.
    usual_policy: str
    #: Its environment keeps statistics of what it has seen.
    normalizes: bool
    problem: str


class EnvSpaces(TypedDict, total=False):
    #: With several agents, those of the first.
    space: Space
    actions: Space
    agents: list[AgentSpaces]
    #: How a script makes it: "class", "registered", "id", or as part of a "config".
    env_kind: str
    #: The library's wrapper that it was put in.
    env_wrapper: str
    #: It has spaces, and no `step` of its own.
    only_declares: bool
    env_is_class: bool
    env_takes_config: bool
    problem: str


class _Logs(TypedDict):
    folder: str


class Logs(_Logs, total=False):
    #: How many results the library wrote, where it has no iterations to ask for.
    results: int


class Loggers(TypedDict):
    """Whether each way to train would write an event file. None where it could not be tried."""

    tensorboardx_error: str | None
    tune_logs: bool | None
    tune_logs_with_torch: bool | None
    train_logs: bool | None


class Reservation(TypedDict):
    """CPUs that an algorithm's actors take, and that it asks Tune for."""

    taken: float
    reserved: float


class Block(Placement, total=False):
    """A short spell in which a subject and its reference are timed in turn."""

    #: Bursts of seconds a step.
    ours: list[list[float]]
    reference: list[list[float]]
    compared: int
    difference: float
    identical: bool
    batch: int
    threads: int
    gpu: str
    model: str
    shares: dict[str, float]
    #: The shape of each weight that the floor uses, sorted.
    layers: list[list[int]]


class CompilerFlags(TypedDict):
    torch: str
    gpu: str
    compile: list[str]
    link: list[str]


# ---------------------------------------------------------------- requests


class NoRequest(TypedDict):
    pass


class LibraryRequest(TypedDict):
    library: str


class DeviceRequest(TypedDict):
    device: str


class RecipeRequest(TypedDict):
    recipe: Recipe


class SeededRequest(RecipeRequest):
    seed: int


class TrainingRequest(SeededRequest, DeviceRequest):
    pass


class LoggingRequest(RecipeRequest):
    via: str
    iterations: int
    late_metric: str


class NumberRequest(TypedDict):
    #: The type that holds each value.
    kind: str
    key: str
    values: list[float]


class ModelRequest(RecipeRequest):
    space: Space
    train: bool
    most_parameters: int


class WholeRequest(RecipeRequest):
    train: bool
    most_parameters: int


class SourceRequest(LibraryRequest):
    own: Own


class _Env(TypedDict):
    name: str
    folder: str
    config: Settings


class EnvRequest(_Env, total=False):
    imports: list[str]
    layouts: dict[str, str]


class PlayRequest(EnvRequest):
    seed: int


class ReturnsRequest(TypedDict):
    path: str
    env: str
    seed: int
    steps: int


class TrainerRequest(ReturnsRequest, DeviceRequest, total=False):
    save: bool
    resume: str


class BenchRequest(TypedDict, total=False):
    """Each benchmark takes some of these."""

    seconds: float
    device: str
    batch: int
    mode: str
    recipe: Recipe
    path: str
    network: str
    way: str
    environments: int
    space: Space
    against: str


# ---------------------------------------------------------------- operations

Request = TypeVar("Request", bound=Mapping[str, object])
Answer = TypeVar("Answer", bound=Mapping[str, object])
#: For each operation, the module of the probe and the function in it.
FUNCTIONS: dict[str, str] = {}


class Operation(str, Generic[Request, Answer]):
    """An operation's name, typed by what it takes and gives. The names never change."""


def _operation(name: str, function: str) -> Operation[Any, Any]:
    FUNCTIONS[name] = function
    return Operation(name)


REGISTRY: Operation[LibraryRequest, Registry]
REGISTRY = _operation("rllib.registry", "runtime.library:registry")
SETTINGS: Operation[RecipeRequest, SettingNames]
SETTINGS = _operation("models.settings", "runtime.library:settings")
TRAIN: Operation[TrainingRequest, Run]
TRAIN = _operation("training.trace", "observe.training:trace")
LOG: Operation[LoggingRequest, Logs]
LOG = _operation("logs.write", "runtime.library:log")
EXAMINE: Operation[ModelRequest, Model]
EXAMINE = _operation("models.examine", "observe.models:examine")
READ_SPACES: Operation[EnvRequest, EnvSpaces]
READ_SPACES = _operation("user_envs.spaces", "envs.user:spaces")
PLAY: Operation[PlayRequest, Run]
PLAY = _operation("user_envs.play", "observe.episodes:play")
RUN_CHECKER: Operation[EnvRequest, Checked]
RUN_CHECKER = _operation("user_envs.checker", "envs.checker:run_checker")
READ_SOURCE: Operation[SourceRequest, Source]
READ_SOURCE = _operation("setups.source", "runtime.library:read_source")
FIT: Operation[RecipeRequest, Fitted]
FIT = _operation("setups.fit", "runtime.library:fit")
EXAMINE_WHOLE: Operation[WholeRequest, Model]
EXAMINE_WHOLE = _operation("models.examine_whole", "runtime.library:examine_whole")

TRAIN_IN_TUNE: Operation[SeededRequest, Run]
TRAIN_IN_TUNE = _operation("training.trace_in_tune", "rllib.in_tune:trace")
COUNT_CPUS: Operation[RecipeRequest, Reservation]
COUNT_CPUS = _operation("reservation.count", "rllib.in_tune:count_cpus")
LOG_NUMBER: Operation[NumberRequest, Logs]
LOG_NUMBER = _operation("number_types.write", "rllib.number_types:write")
TRY_LOGGERS: Operation[NoRequest, Loggers]
TRY_LOGGERS = _operation("loggers.inspect", "rllib.loggers:inspect")
TIME_RLLIB_FORWARD: Operation[BenchRequest, Block]
TIME_RLLIB_FORWARD = _operation("bench.rllib.forward", "rllib.bench:forward")
TIME_SAMPLED_STEP: Operation[BenchRequest, Block]
TIME_SAMPLED_STEP = _operation("bench.rllib.sampled_step", "rllib.bench:sampled_step")
TIME_INFERENCE: Operation[BenchRequest, Block]
TIME_INFERENCE = _operation("bench.rllib.inference_with", "rllib.bench:inference_with")
TIME_BATCHING: Operation[BenchRequest, Block]
TIME_BATCHING = _operation("bench.rllib.batched_environments", "rllib.bench:batched_environments")
TIME_MIXED_ENCODER: Operation[BenchRequest, Block]
TIME_MIXED_ENCODER = _operation("bench.encoders.mixed", "rllib.bench_encoder:mixed")

LOG_SB3_NUMBER: Operation[NumberRequest, Logs]
LOG_SB3_NUMBER = _operation("number_types.write_in_sb3", "sb3.logs:log_number")
TIME_SB3_FORWARD: Operation[BenchRequest, Block]
TIME_SB3_FORWARD = _operation("bench.sb3.forward", "sb3.bench:forward")

RUN_TRAINER: Operation[TrainerRequest, Run]
RUN_TRAINER = _operation("trainers.trace", "torch.trainers:trace")
TRAINER_RETURNS: Operation[ReturnsRequest, Returns]
TRAINER_RETURNS = _operation("trainers.returns", "torch.trainers:returns")
TIME_TRAINER: Operation[BenchRequest, Block]
TIME_TRAINER = _operation("bench.trainers.forward", "torch.bench:forward")
COMPILER_FLAGS: Operation[DeviceRequest, CompilerFlags]
COMPILER_FLAGS = _operation("libtorch.flags", "torch.libtorch:flags")
