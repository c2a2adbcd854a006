"""The jobs that only RLlib has: those under Tune, and its benchmarks."""

import functools
from typing import Unpack

from rlconform.core.tables import merged
from rlconform.core.verdict import not_run
from rlconform.libraries.interface import recipe
from rlconform.libraries.rllib.recipes import require_rllib
from rlconform.libraries.rows import MODES, ForwardPass
from rlconform.probe import protocol
from rlconform.probe.protocol import (
    BenchRequest,
    Block,
    Recipe,
    RecipeRequest,
    Reservation,
    Run,
    SeededRequest,
)
from rlconform.questions.jobs import SEED, benchmark_spaces, spaces
from rlconform.questions.models.spaces.build import parse_space
from rlconform.target.interpreter import Target
from rlconform.target.pool import Job

_BENCHMARKS = {
    "forward": protocol.TIME_RLLIB_FORWARD,
    "sampled_step": protocol.TIME_SAMPLED_STEP,
    "inference_with": protocol.TIME_INFERENCE,
    "batched_environments": protocol.TIME_BATCHING,
}


def training_in_tune(recipe: Recipe) -> Job[SeededRequest, Run]:
    return Job(protocol.TRAIN_IN_TUNE, {"recipe": recipe, "seed": SEED})


def reservation(recipe: Recipe) -> Job[RecipeRequest, Reservation]:
    return Job(protocol.COUNT_CPUS, {"recipe": recipe})


def rllib_benchmark(
    target: Target, operation: str, kind: str = "", **what: Unpack[BenchRequest]
) -> Job[BenchRequest, Block]:
    """PPO on CartPole, or on a `kind` of observation in fixtures/benchmarks.toml."""
    plan = recipe(target, "PPO")
    target.require("torch")
    if kind:
        row = benchmark_spaces()[kind]
        shown = {"space": parse_space(row["space"]), "actions": "discrete"}
        plan = merged(plan, {"env": plan["showing"], "env_config": shown})
        plan = merged(plan, row.get(target.rllib["adapter"], {}))
    return Job(_BENCHMARKS[operation], {**what, "recipe": plan})


def forward_passes() -> dict[str, ForwardPass]:
    def job(
        kind: str, mode: str, target: Target, batch: int, device: str
    ) -> Job[BenchRequest, Block]:
        return rllib_benchmark(target, "forward", kind, mode=mode, batch=batch, device=device)

    return {
        f"{kind}-{mode}": ForwardPass(f"RLlib's {kind} model", functools.partial(job, kind, mode))
        for kind in benchmark_spaces()
        for mode in MODES
    }


def mixed_encoder(target: Target, against: str, batch: int) -> Job[BenchRequest, Block]:
    require_rllib(target)
    target.require("torch")
    if target.rllib["adapter"] != "modules":
        raise not_run("RLModules", "the mixed encoder is for RLModules and env runners")
    request = BenchRequest(space=spaces()["dict_image_discrete"], against=against, batch=batch)
    return Job(protocol.TIME_MIXED_ENCODER, request)
