"""An RLlib algorithm as the checkpoint experiments handle it, in every generation."""

from __future__ import annotations

import functools
import sys
from pathlib import Path
from typing import Any, Callable, Mapping

from ...observe.checkpoints.walk import snapshot
from ...protocol import leaves
from ...protocol.checkpoints import COEFFICIENTS, COUNTERS, REPLAY, WEIGHTS
from ...runtime.checkpoints import RUNNER, Cannot, Cell, Network, Skip
from ..building import adapter
from ..learner_threads import running_threads, wait_until_resting
from . import transient
from .standalone_policy import record_steps

#: What `save` writes into its folder: by `save`, by `save_to_path`, and by `get_state`.
SAVED, SAVED_TO_PATH, STATE = "saved", "saved_to_path", "state.pkl"
#: The file that holds what `restore` takes.
POINTER = "checkpoint.txt"


def _session(policy: Any) -> Any:
    """That of ES and ARS has another name."""
    return getattr(policy, "get_session", lambda: None)() or getattr(policy, "sess", None)


def _variables(policy: Any) -> dict[str, Cell]:
    """The variables of a TensorFlow graph, which no Python object holds the values of."""
    session, tf = _session(policy), sys.modules["tensorflow"]
    cells = {}
    for variable in session.graph.get_collection(tf.compat.v1.GraphKeys.GLOBAL_VARIABLES):
        lone = not variable.trainable and not variable.shape.as_list()
        part = COUNTERS if variable.dtype.is_integer else COEFFICIENTS if lone else WEIGHTS
        read = functools.partial(session.run, variable)
        cells[variable.op.name] = Cell(
            part, read, functools.partial(variable.load, session=session)
        )
    return cells


def _policies(runner: Any) -> dict[str, Any]:
    table = getattr(runner, "policy_map", {})
    return {name: table[name] for name in sorted(table.keys())}


def _policy_roots(policies: Mapping[str, Any]) -> dict[str, Any]:
    graphs = [p for p in policies.values() if _session(p)]
    networks = {name: Network(policy) for name, policy in policies.items()}
    return {**networks, "graph": {k: v for p in graphs for k, v in _variables(p).items()}}


def _runner_roots(runner: Any) -> dict[str, Any]:
    return {**_policy_roots(_policies(runner)), RUNNER: runner}


def _lifetime_counters(metrics: Any) -> dict[str, Cell]:
    return {
        ".".join(map(str, keys)): Cell(COUNTERS, stats.peek)
        for keys, stats in leaves(getattr(metrics, "stats", {}))
        if any(str(key).endswith("_lifetime") for key in keys)
    }


class AlgorithmTrainee:
    def __init__(self, algorithm: Any) -> None:
        self.algorithm, self.name = algorithm, type(algorithm).__name__
        self._group: Any = next(
            (g for n in ("env_runner_group", "workers") if (g := vars(algorithm).get(n))), None
        )
        self._learner = getattr(getattr(algorithm, "learner_group", None), "_learner", None)
        self._stores = bool(algorithm.config.get("store_buffer_in_checkpoints"))
        self._seen: dict[str, Any] = {}
        self.asynchronous = bool(running_threads())
        for method in ("_update", "after_gradient_based_update"):
            if hasattr(self._learner, method):
                self._overhear(method)

    def _overhear(self, name: str) -> None:
        """Keeps the arguments of a learner's method, to call it in the same way later."""
        # Ray Data may pickle the learner, so `noting` must not hold the algorithm.
        learner, method, seen = self._learner, getattr(type(self._learner), name), self._seen

        def noting(*arguments: Any, **keywords: Any) -> Any:
            seen[name] = arguments, keywords
            if name == "_update":
                seen["tensor_mode"] = getattr(vars(learner).get("metrics"), "tensor_mode", False)
            return method(learner, *arguments, **keywords)

        setattr(self._learner, name, noting)

    @property
    def runner(self) -> Any:
        if self._group is None or isinstance(self._group, list):
            return None
        if hasattr(type(self._group), "local_env_runner"):
            return self._group.local_env_runner
        return self._group.local_worker()

    def skip(self, owner: Any, name: str, value: Any) -> bool:
        return transient.skip(owner, name, value)

    def roots(self) -> Mapping[str, Any]:
        algorithm = self.algorithm
        roots: dict[str, Any] = {}
        if self._learner:
            roots.update(
                {"module": dict(self._learner.module._rl_modules), "learner": self._learner}
            )
        if self.runner:
            roots.update(_runner_roots(self.runner))
        elif hasattr(algorithm, "policy"):  # ES and ARS, which as a runner never use a critic
            alone = _policy_roots({"policy": algorithm.policy})
            roots.update({f"{RUNNER} {name}": root for name, root in alone.items()})
        roots["counters"] = _lifetime_counters(vars(algorithm).get("metrics"))
        if flow := vars(algorithm).get("train_exec_impl"):  # an execution plan counts for itself
            roots["counters"] = flow.shared_metrics.get().counters
        if self._stores:
            roots[REPLAY] = self._experience()
        return {**roots, "algorithm": algorithm}

    def _experience(self) -> dict[str, Any]:
        buffer = {"buffer": self.algorithm.local_replay_buffer}
        found = snapshot(buffer, transient.skip_but_experience)
        return {".".join(path[1:]): value.held for path, value in found.items()}

    def _remotely(self, work: Callable[[Any], Any]) -> list[Any]:
        import ray

        # The workers of ES and ARS hold perturbed weights, which each rollout is given anew.
        if self._group is None or hasattr(self.algorithm, "policy"):
            return []
        if hasattr(self._group, "foreach_env_runner"):
            return self._group.foreach_env_runner(work, local_env_runner=False)
        if adapter().name != "trainers":
            keyword = "local_env_runner" if adapter().name == "modules" else "local_worker"
            return self._group.foreach_worker(work, **{keyword: False})
        return ray.get([worker.apply.remote(work) for worker in self._group.remote_workers()])

    def elsewhere(self, read: Callable[[Mapping[str, Any], Skip], Any]) -> list[Any]:
        return self._remotely(lambda runner: read(_runner_roots(runner), transient.skip))

    def train(self) -> int | None:
        result = self.algorithm.train()
        steps = result.get("env_runners", {}).get("num_env_steps_sampled_lifetime")
        return int(steps or result.get("timesteps_total") or 0) or None

    def rest(self) -> None:
        if self.asynchronous:
            wait_until_resting()
        if self._learner and self._group:
            self._remotely(lambda _: None)  # a runner that is still busy would not get the weights
            only = {"inference_only": True} if self.on_modules else {}
            learners = self.algorithm.learner_group
            self._group.sync_weights(from_worker_or_learner_group=learners, **only)
        elif self.runner:
            self._group.sync_weights()

    def save(self, folder: Path) -> None:
        from ray import cloudpickle

        algorithm = self.algorithm
        (folder / SAVED).mkdir(exist_ok=True)
        (folder / POINTER).write_text(adapter().save(algorithm, str(folder / SAVED)))
        if self.on_modules:
            algorithm.save_to_path(str(folder / SAVED_TO_PATH))
        if hasattr(algorithm, "from_state"):
            (folder / STATE).write_bytes(cloudpickle.dumps(algorithm.get_state()))

    @property
    def on_modules(self) -> bool:
        return bool(self.algorithm.config.get("enable_env_runner_and_connector_v2"))

    def fixed_batch(self) -> Any:
        if self._learner:
            if "_update" not in self._seen:
                raise Cannot("its learner made no update in this process")
            return self._seen
        if not self.runner:
            raise Cannot("it learns from no batch")
        return (self._remotely(lambda runner: runner.sample()) or [self.runner.sample()])[0]

    def update(self, batch: Any) -> None:
        if not self._learner:
            self.runner.learn_on_batch(batch)
            return
        learner, kind = self._learner, type(self._learner)
        arguments, keywords = batch["_update"]
        if not (around := batch.get("after_gradient_based_update")):
            kind._update(learner, *arguments, **keywords)
            return
        # Who turns the logged tensors into numbers differs between releases.
        if batch["tensor_mode"]:
            learner.metrics.activate_tensor_mode()
        learner.before_gradient_based_update(**around[1])
        if tensors := kind._update(learner, *arguments, **keywords)[2]:
            learner.metrics.tensors_to_numpy(tensors)
        kind.after_gradient_based_update(learner, **around[1])
        if batch["tensor_mode"]:
            learner.metrics.deactivate_tensor_mode()
        learner.metrics.reduce()  # or the next iteration would get this batch's errors too

    def act(self, steps: int) -> list[tuple[Any, Any]]:
        if getattr(self.runner, "env", None) is None:
            remote = self._remotely(lambda runner: record_steps(runner, steps))
            found = remote[0] if remote else "it has no env runner"
        else:
            found = record_steps(self.runner, steps)
        if isinstance(found, str):
            raise Cannot(found)
        return found
