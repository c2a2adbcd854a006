"""Stable-Baselines3, as the suites see it."""

import functools

from rlconform.core import paths
from rlconform.core.tables import merged
from rlconform.libraries.interface import RegistryLibrary, Rows, by_name
from rlconform.libraries.model_fixes import FixesModels
from rlconform.libraries.rows import NUMBER_KINDS, ForwardPass, Logging, ReportedNumber
from rlconform.libraries.sb3 import advice, causes, checkpoint_files, script, setups, zoo
from rlconform.probe.protocol import LOG_SB3_NUMBER, TIME_SB3_FORWARD, BenchRequest, Block, Recipe
from rlconform.questions.jobs import benchmark_spaces
from rlconform.questions.models.spaces.build import parse_space
from rlconform.target.interpreter import Target
from rlconform.target.pool import Job

#: The calls that train, each in words.
_CALLS = {
    "learn": "learn()",
    "last_update": "learn(), with a metric of its last update",
    "flushed": "learn() and WriteLastMetrics, with a metric of its last update",
}
_WANTED = {
    "rollout/ep_rew_mean": "Wrap a VecEnv of your own in VecMonitor, or make it with make_vec_env.",
    "train/": "",
}
_WRITER = ("tensorboard",)


class StableBaselines3(RegistryLibrary, FixesModels):
    NAME, TITLE, PACKAGE, PREFIX = "sb3", "Stable-Baselines3", "stable-baselines3", "SB3"
    EXPECTATIONS = paths.SUITES / "expectations-sb3.toml"

    plan = setups.plan
    claims = setups.claims
    open_checkpoint = checkpoint_files.open_checkpoint
    explain_error = staticmethod(causes.explain_error)
    answer = staticmethod(advice.answer)
    environment = staticmethod(zoo.environment)
    fix_script = staticmethod(script.fix_script)

    def rows(self, target: Target) -> Rows:
        names = self.algorithms(target)
        return super().rows(target) | {
            "any_online_algorithm": by_name(names),
            "distributed_algorithm": by_name(names),
            "logged_training": {f"{name}-{via}": (name, via) for name in names for via in _CALLS},
            "reported_number": {
                f"SB3-{kind}": ReportedNumber(kind, self.TITLE, LOG_SB3_NUMBER, "", _WRITER)
                for kind in NUMBER_KINDS
            },
            "forward_pass": {
                f"{name}-{kind}-{mode}": ForwardPass(
                    f"{name}'s {kind} model", functools.partial(self._forward, name, kind, mode)
                )
                for kind, row in benchmark_spaces().items()
                for name, modes in row[self.NAME]["modes"].items()
                for mode in (modes if name in names else ())
            },
        }

    def _forward(
        self, name: str, kind: str, mode: str, target: Target, batch: int, device: str
    ) -> Job[BenchRequest, Block]:
        row, plan = benchmark_spaces()[kind], self.recipe(target, name)
        ours = row[self.NAME]
        shown = {"space": parse_space(ours.get("space", row["space"])), "actions": plan["actions"]}
        changes = {"env": plan["showing"], "env_config": shown, "config": ours["config"]}
        request = BenchRequest(recipe=merged(plan, changes), mode=mode, batch=batch, device=device)
        return Job(TIME_SB3_FORWARD, request)

    def logging(self, recipe: Recipe, via: str) -> Logging:
        via = via if via in _CALLS else "learn"  # a project's default is RLlib's "tune"
        return Logging(via, _CALLS[via], "", _WANTED, _WRITER)
