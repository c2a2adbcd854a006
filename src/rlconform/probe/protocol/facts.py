"""What a probe answers."""

from __future__ import annotations

from typing import Any, TypedDict

from .setups import Behaviour
from .spaces import Settings, Space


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
    #: Groups of names that it may iterate over in the order of their hashes.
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
    #: Its actor and critic can be examined. That depends on which of the library's APIs it uses.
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
    #: The settings of each model.
    model_settings: list[Settings]
    #: The names of the config's settings that its class does not have.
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
    """A short period in which a call and its reference are timed in turn."""

    #: For each burst of calls, the seconds that each step took.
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
    #: The shape of each weight that the bare network uses, sorted.
    layers: list[list[int]]


class CompilerFlags(TypedDict):
    torch: str
    gpu: str
    compile: list[str]
    link: list[str]
