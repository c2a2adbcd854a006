"""The operations, each with its request, its answer and the function that runs it."""

from __future__ import annotations

from typing import Any, Generic, Mapping, TypeVar

from . import facts, requests
from .setups import Checked, Source

Request = TypeVar("Request", bound=Mapping[str, object])
Answer = TypeVar("Answer", bound=Mapping[str, object])
#: For each operation, the module of the probe and the function in it.
FUNCTIONS: dict[str, str] = {}


class Operation(str, Generic[Request, Answer]):
    """An operation's name, typed by what it takes and gives. The names never change."""


def operation(name: str, function: str) -> Operation[Any, Any]:
    FUNCTIONS[name] = function
    return Operation(name)


REGISTRY: Operation[requests.LibraryRequest, facts.Registry]
REGISTRY = operation("rllib.registry", "runtime.library:registry")
SETTINGS: Operation[requests.RecipeRequest, facts.SettingNames]
SETTINGS = operation("models.settings", "runtime.library:settings")
TRAIN: Operation[requests.TrainingRequest, facts.Run]
TRAIN = operation("training.trace", "observe.training:trace")
LOG: Operation[requests.LoggingRequest, facts.Logs]
LOG = operation("logs.write", "runtime.library:log")
EXAMINE: Operation[requests.ModelRequest, facts.Model]
EXAMINE = operation("models.examine", "observe.models:examine")
READ_SPACES: Operation[requests.EnvRequest, facts.EnvSpaces]
READ_SPACES = operation("user_envs.spaces", "envs.user:spaces")
PLAY: Operation[requests.PlayRequest, facts.Run]
PLAY = operation("user_envs.play", "observe.episodes:play")
RUN_CHECKER: Operation[requests.EnvRequest, Checked]
RUN_CHECKER = operation("user_envs.checker", "envs.checker:run_checker")
READ_SOURCE: Operation[requests.SourceRequest, Source]
READ_SOURCE = operation("setups.source", "runtime.library:read_source")
FIT: Operation[requests.RecipeRequest, facts.Fitted]
FIT = operation("setups.fit", "runtime.library:fit")
EXAMINE_WHOLE: Operation[requests.WholeRequest, facts.Model]
EXAMINE_WHOLE = operation("models.examine_whole", "runtime.library:examine_whole")

TRAIN_IN_TUNE: Operation[requests.SeededRequest, facts.Run]
TRAIN_IN_TUNE = operation("training.trace_in_tune", "rllib.in_tune:trace")
COUNT_CPUS: Operation[requests.RecipeRequest, facts.Reservation]
COUNT_CPUS = operation("reservation.count", "rllib.in_tune:count_cpus")
LOG_NUMBER: Operation[requests.NumberRequest, facts.Logs]
LOG_NUMBER = operation("number_types.write", "rllib.number_types:write")
TRY_LOGGERS: Operation[requests.NoRequest, facts.Loggers]
TRY_LOGGERS = operation("loggers.inspect", "rllib.loggers:inspect")
TIME_RLLIB_FORWARD: Operation[requests.BenchRequest, facts.Block]
TIME_RLLIB_FORWARD = operation("bench.rllib.forward", "rllib.bench:forward")
TIME_SAMPLED_STEP: Operation[requests.BenchRequest, facts.Block]
TIME_SAMPLED_STEP = operation("bench.rllib.sampled_step", "rllib.bench:sampled_step")
TIME_INFERENCE: Operation[requests.BenchRequest, facts.Block]
TIME_INFERENCE = operation("bench.rllib.inference_with", "rllib.bench:inference_with")
TIME_BATCHING: Operation[requests.BenchRequest, facts.Block]
TIME_BATCHING = operation("bench.rllib.batched_environments", "rllib.bench:batched_environments")
TIME_MIXED_ENCODER: Operation[requests.BenchRequest, facts.Block]
TIME_MIXED_ENCODER = operation("bench.encoders.mixed", "rllib.bench_encoder:mixed")

LOG_SB3_NUMBER: Operation[requests.NumberRequest, facts.Logs]
LOG_SB3_NUMBER = operation("number_types.write_in_sb3", "sb3.logs:log_number")
TIME_SB3_FORWARD: Operation[requests.BenchRequest, facts.Block]
TIME_SB3_FORWARD = operation("bench.sb3.forward", "sb3.bench:forward")

RUN_TRAINER: Operation[requests.TrainerRequest, facts.Run]
RUN_TRAINER = operation("trainers.trace", "torch.trainers:trace")
TRAINER_RETURNS: Operation[requests.ReturnsRequest, facts.Returns]
TRAINER_RETURNS = operation("trainers.returns", "torch.trainers:returns")
TIME_TRAINER: Operation[requests.BenchRequest, facts.Block]
TIME_TRAINER = operation("bench.trainers.forward", "torch.bench:forward")
COMPILER_FLAGS: Operation[requests.DeviceRequest, facts.CompilerFlags]
COMPILER_FLAGS = operation("libtorch.flags", "torch.libtorch:flags")
