"""What the templates of the learning and checkpoint suites need to know of a case."""

import re
from typing import Any

from rlconform.libraries.interface import all_rows, checkpoint_recipe, learning_recipe
from rlconform.probe.protocol import Recipe
from rlconform.questions.learning.checks.mistakes import right_values
from rlconform.questions.learning.probe_environments import ENVIRONMENTS
from rlconform.results.expectations import Expectation
from rlconform.results.file import CaseResult
from rlconform.target.interpreter import Target

#: The walk's roots, as a script reaches them.
_ROOTS = {
    "module": "trained.learner_group._learner.module",
    "learner": "trained.learner_group._learner",
    "default_policy": "trained.get_policy()",
    "algorithm": "trained",
}


def _row(case: CaseResult, target: Target, arguments: set[str]) -> Any:
    name = case.name.partition("[")[2].rstrip("]")
    rows = all_rows(target)
    return next(rows[argument][name] for argument in arguments if name in rows[argument])


def of_learning(case: CaseResult, target: Target) -> tuple[Recipe, dict[str, object]]:
    row = _row(case, target, {kind.argument for kind in ENVIRONMENTS.values()})
    recipe = learning_recipe(target, row, row.changes)
    moves = recipe["env_config"].get("moves") or ENVIRONMENTS["figures"].config["moves"]
    right = right_values(moves, {move["state"]: 0 for move in moves})
    config = recipe["config"]
    replays = "target_network_update_freq" in config
    batch = config.get("train_batch_size_per_learner") or config["train_batch_size"]
    return recipe, {
        "task": row.environment,
        "moves": [tuple(move.values()) for move in moves],
        "right": {state: round(value, 2) for state, value in right.items()},
        "discrete": recipe["env_config"]["actions"] == "discrete",
        "iterations": row.steps // (config["rollout_fragment_length"] if replays else batch),
    }


def _reading(path: str, adapter: str) -> str:
    """A statement that returns the value at a path of the walk."""
    runner = "trained.env_runner" if adapter == "modules" else "trained.workers.local_worker()"
    root, *keys = path.split(".")
    if root == "replay":
        return 'return trained.local_replay_buffer.get_num_timesteps(), "stored steps"'
    if not keys:
        return 'return trained.train()["env_runners"]["num_env_steps_sampled_lifetime"], "steps"'
    if root == "graph":
        session = "trained.get_policy().get_session()"
        return f"return {session}.run({'.'.join(keys) + ':0'!r}).flat[0]"
    if keys[-1].isdigit():  # a member of a list, which may be shorter after the restore
        keys.pop()
    source = {**_ROOTS, "env_runner": runner}.get(root)
    if source is None:  # a remote runner
        source, keys = "runner", keys[1:]
    for owner, key in zip(["", *keys], keys, strict=False):
        if key.startswith("state["):
            weight = f'{source}.param_groups[0]["params"][0]'
            return f'return list({source}.state.get({weight}, ())), "for the first weight"'
        in_table = key.startswith("default_policy") or owner == "global_vars"
        if key.isdigit() or key == "None":
            source += f"[{key}]"
        else:
            source += f"[{key!r}]" if in_table else f".{key}"
    source += ".flatten()[0].item()" * (keys[-1] in ("weight", "bias"))
    source = source.replace(".global_vars['timestep']", ".global_vars")
    if source.startswith("runner"):
        each = f"foreach_worker(lambda runner: {source}, local_env_runner=False)"
        return f"return trained.env_runner_group.{each}"
    return f"return str({source})"


def of_trip(
    entry: Expectation, case: CaseResult, target: Target
) -> tuple[Recipe, dict[str, object]]:
    row = _row(case, target, {"restore_row"})
    lost: Any = case.facts[-1].get("lost", ())
    paths = [loss["path"] for loss in lost if re.search(entry.evidence, loss["path"])]
    reading = _reading(paths[0], target.rllib["adapter"]) if paths else ""
    return checkpoint_recipe(target, row), {"way": row.method, "path": reading}
