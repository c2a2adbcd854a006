"""Builds a setup on its own environment, trains it, and gathers the facts of each policy."""

from __future__ import annotations

import contextlib
import functools
import itertools
from pathlib import Path
from typing import Any

import torch

from ...envs.watch import WRONG_ACTIONS_KEPT, Watch
from ...observe.digest import nan_in
from ...observe.examination import no_behaviour_yet, trained_layers
from ...observe.models import model_facts
from ...observe.training import OutOfTime
from ...protocol import Model, Recipe
from ...protocol.setups import CLIPPED, EXAMINATION, ZERO
from ...runtime.exceptions import stage, watching_threads
from .. import cluster, saved
from ..building import adapter, built, configure
from ..modules import local_runner, parameters_of
from ..user_config import WATCHED
from .agreement import compare_acting, compare_training
from .passes import SOLE_POLICY, AgentModule
from .routes import Routes
from .training import WatchedTraining, note_agents

_STEPS = 12


def _parameters(modules: Any) -> list[Any]:
    each = modules.values() if hasattr(modules, "keys") else [modules]
    return [p for module in each for p in getattr(module, "parameters", list)()]


def _watched_by(runner: Any) -> tuple[Watch, Any]:
    """The environment of this runner. One for evaluation may have been made after it."""
    core = getattr(runner.env, "unwrapped", runner.env)
    own = getattr(core, "envs", [core])[0].unwrapped
    return next((w for w in WATCHED if getattr(w[1], "unwrapped", None) is own), WATCHED[-1])


class _Examination:
    """`trainable` has the modules as a learner builds them. It is None if they are too large."""

    def __init__(self, runner: Any, trainable: Any, recipe: Recipe, facts: Model) -> None:
        self.runner, self.trainable, self.recipe, self.facts = runner, trainable, recipe, facts
        self.watched = _watched_by(runner)
        self.watch, self.config = self.watched[0], runner.config
        self.agents_by_policy = note_agents(runner)
        self.training: WatchedTraining | None = None

    def run(self, algorithm: Any, reraise: Any) -> None:
        """The modules are examined after an error too, because their outputs may show its cause."""
        try:
            if algorithm:
                self.training = WatchedTraining(algorithm)
                self.watch.mode, self.watch.perturbs = "exploration", True
                self.training.run(self.recipe, reraise)
            self.watch.perturbs = False
            for mode in ("inference",) if algorithm else ("inference", "exploration"):
                self.watch.mode = mode
                explore = mode == "exploration"
                with stage(mode):
                    self.runner.sample(num_timesteps=_STEPS, explore=explore, force_reset=True)
        except OutOfTime:
            raise
        except Exception:
            with contextlib.suppress(Exception):
                self._gather(finished=False)
            raise
        with stage(EXAMINATION):
            self._gather(finished=True)

    def _load(self, state: dict[str, Any]) -> None:
        for name, tensors in state.items():
            self.trainable[name].load_state_dict(tensors, strict=False)

    def _agents_of(self, policy: str, finished: bool) -> list[Any]:
        if finished or self.agents_by_policy:
            return self.agents_by_policy.get(policy, [])
        if self.watch.agents.host is None:
            return [None] if policy == SOLE_POLICY else []
        from ray.rllib.env.multi_agent_episode import MultiAgentEpisode

        episode = MultiAgentEpisode(agent_to_module_mapping_fn=self.config.policy_mapping_fn)
        return [agent for agent in self.watch.records if episode.module_for(agent) == policy]

    def _gather(self, finished: bool) -> None:
        if self.trainable is not None and self.training:
            for module in self.trainable.values():  # as a learner does
                getattr(module, "make_target_networks", bool)()
            self._load(self.training.state())
        for policy, model in self.facts["policies"].items():
            agents = self._agents_of(policy, finished)
            facts = no_behaviour_yet("rllib", policy in self.config.policies, acted=bool(agents))
            model["behaviour"], facts["remarks"] = facts, []
            if self.watch.agents.host:
                facts["agents"] = sorted(map(str, agents))
            routes = self._examine_acting(model, policy, agents) if agents else None
            if self.training and finished:
                self._examine_learning(model, policy, routes)

    def _examine_acting(self, model: Model, policy: str, agents: list[Any]) -> Routes | None:
        facts, watch = model["behaviour"], self.watch
        acting = AgentModule(self.runner, self.watched, agents[0], policy)
        facts["action_space"] = " ".join(str(acting.actions).split())
        facts["actions"] = sum(watch.record(agent).facts["actions"] for agent in agents)
        # If an agent uses several policies, its wrong actions count against the first by name.
        earlier = [self.agents_by_policy[name] for name in self.agents_by_policy if name < policy]
        own = [watch.record(a).facts for a in agents if a not in itertools.chain(*earlier)]
        facts["outside"] = [wrong for each in own for wrong in each["outside"]][:WRONG_ACTIONS_KEPT]
        facts["illegal"] = [wrong for each in own for wrong in each["illegal"]][:WRONG_ACTIONS_KEPT]
        if not _parameters(acting.module):
            return None
        compare_acting(facts, acting, self.config._module_to_env_connector is None)
        if facts["not_finite"]:
            return None
        routes = Routes(acting, None if self.trainable is None else self.trainable[policy])
        model["leaves"] = routes.routed_leaves(self.recipe.get("layouts", {}))
        if routes.critic_error:
            facts["remarks"].append(
                "no leaf is followed into the critic, which raises on a single observation "
                f"({routes.critic_error})"
            )
        return routes

    def _examine_learning(self, model: Model, policy: str, routes: Routes | None) -> None:
        facts, training = model["behaviour"], self.training
        assert training
        layers = training.layers.get(policy, {})
        facts["trainable"], facts["moved"] = training.is_trainable(policy), training.moved(policy)
        if not (facts["trainable"] and (layers or routes)):
            return
        if not facts["is_policy"] and policy not in training.latest and not facts["moved"]:
            return
        model["trained"], model["nan_in"] = facts["moved"], nan_in(layers)
        if policy not in training.latest and facts["is_policy"]:
            return
        feeds = routes.feeds if routes else {}
        # The algorithm may be told not to train its critic.
        has_loss = all(getattr(self.config, name, 1) for name in ("vf_loss_coeff", "use_critic"))
        facts["layers"] += trained_layers(layers, feeds, training.gradients, has_loss)
        if training.gradients.not_finite & {id(p) for layer in layers.values() for p in layer}:
            facts["not_finite"] = ["gradient"]
        if routes is None or "misfit" in facts:
            return
        known = [*_parameters(self.trainable), *_parameters(self.runner.module)]
        facts["layers"] += routes.unregistered(known)
        if routes.has_critic and has_loss:
            facts["critic_learns"] = routes.critic_learns()
        elif routes.critic_error and has_loss:
            facts.update(routes.critic_on(training.latest[policy]))
        compare = functools.partial(compare_training, facts, routes.acting, self.trainable)
        errors = compare(training.latest, as_sampled=False)
        if policy in training.first:
            self._load(training.initial_state)
            errors += compare(training.first, as_sampled=True)
            self._load(training.state())
        if errors and not any(gap["other"] == "training" for gap in facts["gaps"]):
            raise errors[0]
        if zeros := [layer for layer in facts["layers"] if layer.get("why") == ZERO]:
            facts["value_clip"], behind = training.behind_value_clip(policy)
            for layer in zeros:
                layer["why"] = CLIPPED if layer["name"] in behind else ZERO


def _examine(recipe: Recipe, train: bool, most_parameters: int, facts: Model) -> None:
    own = recipe["own"]
    if train and (own.get("source") or own.get("functions")):
        cluster.start()  # the user's code may use Ray
    with stage("build"), contextlib.ExitStack() as stack:
        config = configure(recipe, seed=0)
        torch.manual_seed(0)
        runner_config = config.copy(copy_frozen=False)
        if train:  # the user's callbacks may need the algorithm, and will run once it is built
            saved.without_callbacks(runner_config, adapter().default_config(recipe["algorithm"]))
        runner = local_runner(runner_config)
        stack.callback(runner.stop)
        env = getattr(runner.env, "unwrapped", runner.env)
        spec = runner_config.get_multi_rl_module_spec(env=env, spaces=runner.get_spaces())
        for name, (model, count) in sorted(parameters_of(spec).items()):
            facts["policies"][name] = Model(model=model, parameters=count, leaves=[], trained=None)
        fits = all((m["parameters"] or 0) <= most_parameters for m in facts["policies"].values())
        trainable = spec.build() if fits else None
        if not (train and fits):
            _Examination(runner, trainable, recipe, facts).run(None, None)
            return
    with watching_threads() as reraise, built(recipe, config) as algorithm:
        if own.get("source") and Path(own["source"]).is_dir():
            with stage("restore"):
                saved.restore(Path(own["source"]), algorithm)
        _Examination(algorithm.env_runner, trainable, recipe, facts).run(algorithm, reraise)


def examine(recipe: Recipe, train: bool, most_parameters: int) -> Model:
    with model_facts() as facts:
        facts["policies"] = {}
        try:
            _examine(recipe, train, most_parameters, facts)
        finally:
            WATCHED.clear()
    models = facts.pop("policies")
    if list(models) == [SOLE_POLICY]:
        return {**facts, **models[SOLE_POLICY]}
    if models:
        facts["model"] = ", ".join(f"{name}: {each['model']}" for name, each in models.items())
        facts["parameters"] = sum(each["parameters"] for each in models.values())
        facts["policies"] = models
    return facts
