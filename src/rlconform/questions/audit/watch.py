"""The first run of an audit: a short one on the real environment."""

from dataclasses import dataclass

from rlconform.core.errors import InputError
from rlconform.questions.audit.runs import AuditRunner, Fact, Facts, NothingToAudit

#: After so long with no update, the user is told which setting to lower.
_LATE_SECONDS = 15
#: What torch.compile builds hides its operations, and takes long to build.
UNCOMPILED = {"TORCHDYNAMO_DISABLE": "1", "TORCH_COMPILE_DISABLE": "1"}


@dataclass(frozen=True)
class Watched:
    #: "torch" or "jax". It is empty if there are backward passes, but no optimizer steps.
    framework: str
    #: The steps of all environments, and the seconds, until the first optimizer step.
    steps_before_update: int
    seconds_before_update: float
    facts: Facts


def watch(runner: AuditRunner) -> Watched:
    seconds, steps, advised = 0.0, 0, False

    def follow(facts: Facts) -> bool:
        nonlocal seconds, steps, advised
        if not facts.of("first update"):
            seconds, steps = facts.seconds, facts.environment_steps
            if seconds > _LATE_SECONDS and not advised and (advice := what_to_lower(facts)):
                advised = True
                runner.say(f"No update yet after {steps:,} steps of the environment. {advice}")
        return False

    settings = {"steps": runner.request.steps}
    runner.say("Watching a short run on the real environment.")
    facts = runner.run("wiring", "watching", settings, enough=follow, env=UNCOMPILED)
    if facts.of("ray"):
        raise NothingToAudit("the command uses Ray, which is not audited; use `rlconform check`")
    if problem := _problem(facts):
        raise (InputError if facts.failure else NothingToAudit)(problem)
    first: Fact = next(iter(facts.of("first update")), {"framework": "", "steps": 0})
    return Watched(first["framework"], first["steps"] or steps, seconds, facts)


def _problem(facts: Facts) -> str:
    """Why the run has shown nothing to judge, as one line."""
    if facts.failure and (facts.of("first update") or not facts.timed_out):
        return facts.failure
    if facts.of("watched"):
        return ""
    steps = facts.environment_steps
    problem = "no optimizer of torch or optax takes a step"
    problem += f" in {steps:,} steps of the environment" * bool(steps)
    problem = f"{facts.failure or 'the command trains nothing'}; {problem}"
    return f"{problem}. {advice}" if (advice := what_to_lower(facts)) else problem


def what_to_lower(facts: Facts) -> str:
    """Names the largest setting that the first update is still waiting for, if there is one."""
    taken = facts.environment_steps
    delays = [one for one in facts.of("delay") if one["warm_up"] and one["value"] >= taken / 2]
    delays = delays or [one for one in facts.of("delay") if not one["warm_up"] and not facts.ended]
    if not delays:
        return ""
    delay = max(delays, key=lambda one: (one["value"], bool(one["flag"])))
    name = delay["flag"] or f"`{delay['name']}`"
    return f"Lower {name}, which is {delay['value']:,.0f}, to have learning start sooner."
