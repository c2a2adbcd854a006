"""The operations, each with its request, its answer and the function that runs it.

A request holds the keyword arguments of that function.
"""

from __future__ import annotations

from typing import Generic, Mapping, TypedDict, TypeVar

from .facts import (
    Block,
    CompilerFlags,
    EnvSpaces,
    Fitted,
    Loggers,
    Logs,
    Model,
    Registry,
    Reservation,
    Returns,
    Run,
    SettingNames,
)
from .recipes import Recipe
from .setups import Checked, Own, Source
from .spaces import Settings, Space

Request = TypeVar("Request", bound=Mapping[str, object])
Answer = TypeVar("Answer", bound=Mapping[str, object])
#: For each operation, the module of the probe and the function in it, or a method of `Backend`.
FUNCTIONS: dict[str, str] = {}


class Operation(str, Generic[Request, Answer]):
    """An operation's name, typed by what it takes and gives. The names never change."""

    def __new__(cls, name: str, function: str = "") -> Operation[Request, Answer]:
        FUNCTIONS.setdefault(name, function)  # copy and pickle call this with the name alone
        return super().__new__(cls, name)


class NoRequest(TypedDict):
    pass


class NoFacts(TypedDict):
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


REGISTRY = Operation[LibraryRequest, Registry]("rllib.registry", "Backend:registry")
SETTINGS = Operation[RecipeRequest, SettingNames]("models.settings", "Backend:settings")
REQUIRE_CUDA = Operation[NoRequest, NoFacts]("devices.cuda", "runtime.devices:require_cuda")
TRAIN = Operation[TrainingRequest, Run]("training.trace", "observe.training:trace")
LOG = Operation[LoggingRequest, Logs]("logs.write", "Backend:log")
EXAMINE = Operation[ModelRequest, Model]("models.examine", "observe.models:examine")
READ_SPACES = Operation[EnvRequest, EnvSpaces]("user_envs.spaces", "envs.user:spaces")
PLAY = Operation[PlayRequest, Run]("user_envs.play", "observe.episodes:play")
RUN_CHECKER = Operation[EnvRequest, Checked]("user_envs.checker", "envs.checker:run_checker")
READ_SOURCE = Operation[SourceRequest, Source]("setups.source", "Backend:read_source")
FIT = Operation[RecipeRequest, Fitted]("setups.fit", "Backend:fit")
EXAMINE_WHOLE = Operation[WholeRequest, Model]("models.examine_whole", "Backend:examine")

TRAIN_IN_TUNE = Operation[SeededRequest, Run]("training.trace_in_tune", "rllib.in_tune:trace")
COUNT_CPUS = Operation[RecipeRequest, Reservation]("reservation.count", "rllib.in_tune:count_cpus")
LOG_NUMBER = Operation[NumberRequest, Logs]("number_types.write", "rllib.loggers:log_number")
TRY_LOGGERS = Operation[NoRequest, Loggers]("loggers.inspect", "rllib.loggers:inspect")
TIME_RLLIB_FORWARD = Operation[BenchRequest, Block]("bench.rllib.forward", "rllib.bench:forward")
TIME_SAMPLED_STEP = Operation[BenchRequest, Block](
    "bench.rllib.sampled_step", "rllib.bench:sampled_step"
)
TIME_INFERENCE = Operation[BenchRequest, Block](
    "bench.rllib.inference_with", "rllib.bench:inference_with"
)
TIME_BATCHING = Operation[BenchRequest, Block](
    "bench.rllib.batched_environments", "rllib.bench:batched_environments"
)
TIME_MIXED_ENCODER = Operation[BenchRequest, Block](
    "bench.encoders.mixed", "rllib.bench_encoder:mixed"
)
TIME_RLLIB_SETUP = Operation[BenchRequest, Block]("bench.rllib.setup", "rllib.bench_setup:forward")

LOG_SB3_NUMBER = Operation[NumberRequest, Logs]("number_types.write_in_sb3", "sb3.logs:log_number")
TIME_SB3_FORWARD = Operation[BenchRequest, Block]("bench.sb3.forward", "sb3.bench:forward")
TIME_SB3_SETUP = Operation[BenchRequest, Block]("bench.sb3.setup", "sb3.bench:setup_forward")

RUN_TRAINER = Operation[TrainerRequest, Run]("trainers.trace", "torch.trainers:trace")
TRAINER_RETURNS = Operation[ReturnsRequest, Returns]("trainers.returns", "torch.trainers:returns")
TIME_TRAINER = Operation[BenchRequest, Block]("bench.trainers.forward", "torch.bench:forward")
COMPILER_FLAGS = Operation[DeviceRequest, CompilerFlags]("libtorch.flags", "torch.libtorch:flags")
