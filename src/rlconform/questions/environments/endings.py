"""Do an environment's wrappers pass on its rewards and ends, and is a time limit called one?"""

from collections.abc import Iterator

from rlconform.core.verdict import Judgement, Verdict, make_code, not_run
from rlconform.probe.protocol.scripted import TERMINATED, TRUNCATED, Endings
from rlconform.questions.scripted.relation import Relation, Sample, neighbours, relation
from rlconform.questions.scripted.rewards import FIX

_LEAST_EPISODES = 3


def _hidden_time_limit(facts: Endings) -> Iterator[str]:
    ends = {(length, end) for length, end in facts["episodes"]}
    if len(facts["episodes"]) >= _LEAST_EPISODES and len(ends) == 1:
        ((length, end),) = ends
        if end == TERMINATED and length > 1:
            yield (
                f"warning: every episode ends at step {length} as terminated, which looks like a "
                "time limit. Report it as truncated, unless the observation shows the time"
            )


def _passed_on(facts: Endings, depth: int) -> Relation | None:
    """What the wrapper at this depth makes of the rewards that it gets."""
    samples = []
    for number in sorted({passage["episode"] for passage in facts["passages"]}):
        episode = [one["rewards"] for one in facts["passages"] if one["episode"] == number]
        given = [rewards[depth] for rewards in episode]
        samples += [
            Sample(given[at], rewards[depth + 1], neighbours(given, at))
            for at, rewards in enumerate(episode)
            if given[at]
        ]
    return relation(samples)


def check_endings(name: str, facts: Endings) -> Judgement:
    failures, notes = [], list(_hidden_time_limit(facts))
    for depth, wrapper in enumerate(facts["wrappers"]):
        ends = [passage["ends"] for passage in facts["passages"]]
        if {each[depth + 1] for each in ends if each[depth] == TRUNCATED} == {TERMINATED}:
            failures.append(
                Judgement(
                    Verdict.FAIL,
                    f"In {name}, a time limit is reported as the end, but should be a truncation.",
                    cause=f"The wrapper {wrapper} turns a truncation into a termination.",
                    fix="Return `terminated` and `truncated` as the inner environment gave them.",
                    code="time-limit-is-end",
                    evidence=wrapper,
                )
            )
        found = _passed_on(facts, depth)
        if found and found.kind in ("dropped", "shifted"):
            message = f"The rewards of {name} come out {found.words}, but should be passed on."
            cause, code = f"It lies in the wrapper {wrapper}.", make_code("rewards", found.kind)
            failures.append(
                Judgement(Verdict.FAIL, message, cause, FIX, code=code, evidence=wrapper)
            )
        elif found and found.kind != "equal":
            notes.append(f"its wrapper {wrapper} passes the rewards on {found.words}")
    if failures:
        return failures[0].beside(failures)
    wrappers = ", ".join(facts["wrappers"]) if facts["passages"] else ""
    if not (wrappers or facts["episodes"]):
        reason = "it has no wrappers, and random play ends no episode"
        return not_run("episodes", reason).judgement
    message = f"{len(facts['episodes'])} episodes of {name} were played to their ends."
    message += f" Its wrappers pass on rewards and time limits: {wrappers}." * bool(wrappers)
    return Judgement(Verdict.PASS, message, details={"notes": "\n".join(notes)})
