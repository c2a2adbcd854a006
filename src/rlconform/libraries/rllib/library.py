"""RLlib, as the suites see it."""

from rlconform.core import paths
from rlconform.core.tables import merged
from rlconform.libraries.interface import RegistryLibrary, Rows, by_name, libraries
from rlconform.libraries.model_fixes import FixesModels
from rlconform.libraries.rllib import advice, causes, checkpoint_files, script, setups
from rlconform.libraries.rllib.jobs import forward_passes
from rlconform.libraries.rllib.recipes import MULTI_AGENT, multi_agent_recipe, two_agents
from rlconform.libraries.rows import NUMBER_KINDS, Logging, ReportedNumber
from rlconform.probe.protocol import LOG_NUMBER, Recipe
from rlconform.probe.protocol.checkpoints import COEFFICIENTS, COUNTERS, REMOTE, REPLAY, WEIGHTS
from rlconform.questions.checkpoints.jobs import Repair
from rlconform.questions.checkpoints.rows import CheckpointRow
from rlconform.questions.events.checks import TUNE_PREFIX
from rlconform.questions.learning.probe_environments import ENVIRONMENTS
from rlconform.questions.learning.rows import LearningRow
from rlconform.target.interpreter import Target

#: The algorithms that sample with env runners unless they are told not to.
_DISTRIBUTED = ("PPO", "IMPALA", "APPO")
#: The calls that train, each in words.
_CALLS = {"tune": "Tune", "train": "algo.train()"}
_REPAIRS = [
    Repair((COEFFICIENTS, COUNTERS), "remedies.learner_state.keep_learner_state"),
    Repair((REPLAY,), "remedies.restores.keep_replay_buffer"),
    Repair((WEIGHTS, COUNTERS), "remedies.restores.send_restored_weights", place=REMOTE),
]


class RLlib(RegistryLibrary, FixesModels):
    NAME, TITLE, PACKAGE, PREFIX = "rllib", "RLlib", "ray", ""
    EXPECTATIONS = paths.SUITES / "expectations.toml"

    plan = setups.plan
    open_checkpoint = checkpoint_files.open_checkpoint
    environment = staticmethod(setups.environment)
    with_agents = staticmethod(two_agents)
    explain_error = staticmethod(causes.explain_error)
    answer = staticmethod(advice.answer)
    fix_script = staticmethod(script.fix_script)

    def owns(self, name: str) -> bool:
        """RLlib's names have no prefix, so it takes every name that no other library does."""
        return not any(other.owns(name) for other in libraries() if other is not self)

    def rows(self, target: Target) -> Rows:
        names = self.algorithms(target)
        recipes = self.recipes(target).algorithms if self.data_file(target, "recipes") else {}
        online = [name for name in names if not recipes.get(name, {}).get("offline")]
        flattening = [name for name in online if recipes.get(name, {}).get("flattening")]
        return super().rows(target) | {
            "algorithm": by_name(names),
            "online_algorithm": by_name(online),
            "any_online_algorithm": by_name(online),
            "flattening_algorithm": by_name(flattening),
            "distributed_algorithm": by_name(_DISTRIBUTED),
            "logged_training": {f"{name}-{via}": (name, via) for name in names for via in _CALLS},
            "reported_number": {
                kind: ReportedNumber(kind, "Tune", LOG_NUMBER, TUNE_PREFIX, ("ray", "tensorboardX"))
                for kind in NUMBER_KINDS
            },
            "forward_pass": forward_passes(),
        }

    def rows_if_missing(self) -> Rows:
        """A team's own cases on RLlib's algorithms get one row, which says that Ray is missing."""
        row = by_name([self.TITLE])
        return super().rows_if_missing() | {"algorithm": row, "online_algorithm": row}

    def learning_recipe(self, target: Target, row: LearningRow, changes: Recipe) -> Recipe:
        if "second" in ENVIRONMENTS[row.environment].config:
            config = self.recipe(target, row.algorithm)["multi_agent"]
            agents = Recipe(env="learning_envs.TwoAgents", config=config)
            changes = merged(agents | MULTI_AGENT["policy_each"], changes)
        return super().learning_recipe(target, row, changes)

    def checkpoint_recipe(self, target: Target, row: CheckpointRow) -> Recipe:
        """A row that names policies and no environment gets rock-paper-scissors."""
        if "policies" in row.changes and "env" not in row.changes:
            return merged(multi_agent_recipe(target, row.algorithm, "policy_each"), row.changes)
        return super().checkpoint_recipe(target, row)

    def logging(self, recipe: Recipe, via: str) -> Logging:
        evaluates = recipe["evaluation"].get("evaluation_interval")
        return Logging(via, _CALLS[via], TUNE_PREFIX, {"evaluation/": ""} if evaluates else {})

    def repairs(self, target: Target) -> list[Repair]:
        return _REPAIRS if target.rllib["adapter"] == "modules" else []
