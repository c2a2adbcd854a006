"""An RLlib algorithm of any generation as an agent."""

from __future__ import annotations

import contextlib
import math
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

from ..observe.checkpoints.walk import snapshot
from ..observe.digest import by_name
from ..protocol.checkpoints import REPLAY, Saved, Subject
from ..runtime.agent import RUNNER, Agent, Skip, Unsupported
from .building import adapter
from .learner_threads import running_threads, wait_until_resting
from .networks import ModuleNetworks, PolicyNetworks, module_tensors, policy_tensors
from .restoring import transient, user_checkpoints
from .restoring.roots import lifetime_counters, policies_of, policy_roots, runner_roots
from .restoring.standalone_policy import POINTER, record_steps

#: What `save` writes into its folder: by `save`, by `save_to_path`, and by `get_state`.
SAVED, SAVED_TO_PATH, STATE = "saved", "saved_to_path", "state.pkl"
#: Where each generation's result has a figure. A path's last key may be a table of agents.
_FIGURES = {
    "mean return": ("env_runners/episode_return_mean", "episode_reward_mean"),
    "least return": ("env_runners/episode_return_min", "episode_reward_min"),
    "greatest return": ("env_runners/episode_return_max", "episode_reward_max"),
    "mean length": ("env_runners/episode_len_mean", "episode_len_mean"),
    "steps": ("env_runners/num_env_steps_sampled_lifetime", "timesteps_total"),
    "episodes": ("env_runners/num_episodes_lifetime", "episodes_total"),
}
_FIGURES_OF_AGENTS = {
    "return of": ("env_runners/agent_episode_returns_mean", "policy_reward_mean"),
    "steps of": ("env_runners/num_agent_steps_sampled_lifetime",),
    "steps of all agents": ("agent_timesteps_total",),
}


def _figures(result: dict[str, Any], places: Mapping[str, tuple[str, ...]]) -> dict[str, float]:
    figures = {}
    for name, paths in places.items():
        for path in paths:
            found: Any = result
            for key in path.split("/"):
                found = (found or {}).get(key)
            if isinstance(found, dict):
                figures.update({f"{name} {agent}": float(found[agent]) for agent in found})
            elif found is not None:
                figures[name] = float(found)
    return {name: figure for name, figure in figures.items() if not math.isnan(figure)}


class RllibAgent(Agent):
    iteration_steps = 0  # one call of RLlib's `train`, whose size the recipe sets
    skip = staticmethod(transient.skip)
    #: Whether `settle` has the learner adapt a KL coefficient that is still at its start.
    adapts_kl = False

    def __init__(self, algorithm: Any, policies: Sequence[str] | None = None) -> None:
        self.algorithm, self.name = algorithm, type(algorithm).__name__
        self.asynchronous = bool(running_threads())
        self._learners: Any = getattr(algorithm, "learner_group", None)
        self.learns_remotely = self._learners is not None and not self._learners.is_local
        self._policies = policies or ["default_policy"]
        self._group: Any = vars(algorithm).get("env_runner_group") or vars(algorithm).get("workers")
        self._learner = getattr(self._learners, "_learner", None)
        self._networks: dict[int, ModuleNetworks | PolicyNetworks] = {}
        self._result: dict[str, Any] = {}
        #: The latest arguments of the learner's methods that `record_batches` watches.
        self._last_calls: dict[str, Any] = {}
        #: A learner thread may still be working on the batches of the last `train`.
        self._may_lag = False

    def train(self, steps: int) -> int:
        self._may_lag, goal = True, self._steps() + steps
        self._result = self.algorithm.train()
        while steps and 0 < self._steps() < goal:
            self._result = self.algorithm.train()
        return self._steps()

    def _steps(self) -> int:
        steps = self._result.get("env_runners", {}).get("num_env_steps_sampled_lifetime")
        steps = steps or self._result.get("timesteps_total") or 0
        return 0 if math.isnan(steps) else int(steps)

    def _networks_of(self, policy: int) -> ModuleNetworks | PolicyNetworks:
        if policy not in self._networks:
            kind = PolicyNetworks if self._learners is None else ModuleNetworks
            self._networks[policy] = kind(self.algorithm, self._policies[policy])
        return self._networks[policy]

    def act(self, observation: Any) -> Any:
        return self._networks_of(0).best_action(observation)

    def value(self, observations: Any, policy: int) -> tuple[Any, Any]:
        return self._networks_of(policy).values(observations)

    def figures(self) -> dict[str, float]:
        of_agents = _FIGURES_OF_AGENTS if len(self._policies) > 1 else {}
        return _figures(self._result, {**_FIGURES, **of_agents})

    def module_returns(self) -> dict[str, float]:
        """With several agents, the mean return that it reports for each module."""
        place = {"module return of": ("env_runners/module_episode_returns_mean",)}
        return _figures(self._result, place)

    def weights(self) -> dict[str, Any]:
        if self.learns_remotely:
            return by_name(self._learners.get_weights())
        if self._learner:
            modules = self._learner.module
            return by_name({name: module_tensors(modules[name]) for name in sorted(modules.keys())})
        if hasattr(getattr(self.algorithm, "policy", None), "get_flat_weights"):  # ES and ARS
            return {"flat weights": self.algorithm.policy.get_flat_weights()}
        if learners := getattr(self.algorithm, "distributed_learners", None):  # AlphaStar
            import ray

            return {name: ray.get(actor.get_weights.remote()) for name, actor, _ in learners}
        return {
            f"{name}.{key}": tensor
            for name, policy in policies_of(self.runner).items()
            for key, tensor in policy_tensors(policy).items()
        }

    def policy_weights(self, policy: int) -> dict[str, Any]:
        if self._may_lag:
            wait_until_resting()
            self._may_lag = False
        return self._networks_of(policy).weights()

    def record_batches(self) -> None:
        for method in ("_update", "after_gradient_based_update"):
            if hasattr(self._learner, method):
                self._record_arguments(method)

    def _record_arguments(self, name: str) -> None:
        """Keeps the arguments of a learner's method, to call it in the same way later."""
        # Ray Data may pickle the learner, so `noting` must not hold the algorithm.
        learner, method = self._learner, getattr(type(self._learner), name)
        calls = self._last_calls

        def noting(*arguments: Any, **keywords: Any) -> Any:
            calls[name] = arguments, keywords
            if name == "_update":
                calls["tensor_mode"] = getattr(vars(learner).get("metrics"), "tensor_mode", False)
            return method(learner, *arguments, **keywords)

        setattr(self._learner, name, noting)

    @property
    def runner(self) -> Any:
        if self._group is None or isinstance(self._group, list):
            return None
        if hasattr(type(self._group), "local_env_runner"):
            return self._group.local_env_runner
        return self._group.local_worker()

    def state_roots(self) -> Mapping[str, Any]:
        algorithm = self.algorithm
        roots: dict[str, Any] = {}
        if self._learner:
            roots.update(module=dict(self._learner.module._rl_modules), learner=self._learner)
        if self.runner:
            roots.update(runner_roots(self.runner))
        elif hasattr(algorithm, "policy"):  # ES and ARS, which like a runner use no critic
            of_policy = policy_roots({"policy": algorithm.policy})
            roots.update({f"{RUNNER} {name}": root for name, root in of_policy.items()})
        roots["counters"] = lifetime_counters(vars(algorithm).get("metrics"))
        if flow := vars(algorithm).get("train_exec_impl"):  # an execution plan counts for itself
            roots["counters"] = flow.shared_metrics.get().counters
        if algorithm.config.get("store_buffer_in_checkpoints"):
            roots[REPLAY] = self._experience()
        return {**roots, "algorithm": algorithm}

    def _experience(self) -> dict[str, Any]:
        buffer = {"buffer": self.algorithm.local_replay_buffer}
        found = snapshot(buffer, transient.skip_except_experience)
        return {".".join(path[1:]): value.held for path, value in found.items()}

    def on_remote_runners(self, work: Callable[[Any], Any]) -> list[Any]:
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

    def remote_states(self, read: Callable[[Mapping[str, Any], Skip], Any]) -> list[Any]:
        return self.on_remote_runners(lambda runner: read(runner_roots(runner), transient.skip))

    def _adapt_kl(self) -> None:
        """Moves each KL coefficient that is still at its start, so that losing it would show.

        A short training may stay so near kl_target that the learner never changes it.
        """
        for name, value in list(getattr(self._learner, "curr_kl_coeffs_per_module", {}).items()):
            learner: Any = self._learner
            config = learner.config.get_config_for_module(name)
            if config.use_kl_loss and math.isclose(value, config.kl_coeff, rel_tol=1e-6):
                with contextlib.suppress(TypeError):  # APPO's method takes no divergence
                    learner._update_module_kl_coeff(module_id=name, config=config, kl_loss=0.0)

    def settle(self) -> None:
        if self.asynchronous:
            wait_until_resting()
        if self.adapts_kl:
            self._adapt_kl()
        if self._learner and self._group:
            # Wait for the runners: one that is still busy would not get the weights.
            self.on_remote_runners(lambda _: None)
            only = {"inference_only": True} if self.on_modules else {}
            self._group.sync_weights(from_worker_or_learner_group=self._learners, **only)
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

    def restore(self, folder: Path) -> None:
        self.algorithm.restore((folder / POINTER).read_text())

    def load_user_checkpoint(self, subject: Subject, folder: Path) -> Saved:
        return user_checkpoints.load(self.algorithm, subject, folder)

    @property
    def on_modules(self) -> bool:
        return bool(self.algorithm.config.get("enable_env_runner_and_connector_v2"))

    def fixed_batch(self) -> Any:
        if self._learner:
            if "_update" not in self._last_calls:
                raise Unsupported("update", "its learner made no update in this process")
            return self._last_calls
        if not self.runner:
            raise Unsupported("update", "it learns from no batch")
        return (self.on_remote_runners(lambda runner: runner.sample()) or [self.runner.sample()])[0]

    def update(self, batch: Any) -> None:
        if not self._learner:
            self.runner.learn_on_batch(batch)
            return
        learner, kind = self._learner, type(self._learner)
        arguments, keywords = batch["_update"]
        if not (after := batch.get("after_gradient_based_update")):
            kind._update(learner, *arguments, **keywords)
            return
        # Releases differ in whether `_update` or its caller turns the logged tensors into numbers.
        if batch["tensor_mode"]:
            learner.metrics.activate_tensor_mode()
        learner.before_gradient_based_update(**after[1])
        if tensors := kind._update(learner, *arguments, **keywords)[2]:
            learner.metrics.tensors_to_numpy(tensors)
        kind.after_gradient_based_update(learner, **after[1])
        if batch["tensor_mode"]:
            learner.metrics.deactivate_tensor_mode()
        learner.metrics.reduce()  # or the next iteration would get this batch's errors too

    def play(self, steps: int) -> list[tuple[Any, Any]]:
        if getattr(self.runner, "env", None) is None:
            remote = self.on_remote_runners(lambda runner: record_steps(runner, steps))
            found = remote[0] if remote else "it has no env runner"
        else:
            found = record_steps(self.runner, steps)
        if isinstance(found, str):
            raise Unsupported("play", found)
        return found
