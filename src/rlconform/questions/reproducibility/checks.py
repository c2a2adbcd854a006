"""Does the same seed give the same training?

A run's `trace` is a list of events in the order they happened. An event has a `stage`, a `step`
within that stage, and `tensors`: a digest for each name. Events are matched by stage and step, so
threads that record side by side do not count as a difference.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from rlconform.core.raised import nan_in_weights, out_of_time
from rlconform.core.verdict import Judgement, Verdict, make_code
from rlconform.probe.protocol import Event, Run
from rlconform.questions.devices import on_its_device

INITIAL = "initial weights"
#: The kind of code for two runs that should match, and do not.
DIFFERS = "differs"
#: The stages whose tensors are weights.
_TRAINED = ("optimizer step", "iteration")
_SUSPECTS = {
    INITIAL: "a network is built before its generator is seeded",
    "environment": "an environment or the exploration draws from a generator with no seed",
    "": "the training batch or the update differs: a generator with no seed, or threads that race",
}
_LOCAL_RUNNER = "0"
_SEED_ALL = "Seed every generator, private ones too, before anything is built."


@dataclass(frozen=True)
class Difference:
    stage: str
    step: int
    #: None where only one run reaches this step.
    tensor: str | None

    @property
    def where(self) -> str:
        return self.stage if self.stage == INITIAL else f"{self.stage} {self.step}"

    def __str__(self) -> str:
        what = "reached by one run only" if self.tensor is None else f'tensor "{self.tensor}"'
        return f"{self.where}, {what}"

    def failure(self, message: str, cause: str, fix: str) -> Judgement:
        return Judgement(
            Verdict.FAIL,
            message,
            cause=f"suspect: {cause}.",
            fix=fix,
            details={"first difference": str(self)},
            code=make_code(DIFFERS, self.stage, self.step),
            evidence=self.tensor or "",
        )


def first_difference(ours: Sequence[Event], theirs: Sequence[Event]) -> Difference | None:
    left, right = ({(e["stage"], e["step"]): e["tensors"] for e in t} for t in (ours, theirs))
    for key in left | right:
        if key not in left or key not in right:
            return Difference(*key, None)
        for name in left[key] | right[key]:
            if left[key].get(name) != right[key].get(name):
                return Difference(*key, name)
    return None


def _before_any_update(name: str, ours: Run, theirs: Run, first: Difference) -> Iterator[Judgement]:
    """Differences in an environment's first step, which an update that differs cannot have caused.

    Its action follows from the initial weights, or from later ones if a remote runner starts late.
    """
    for runner, stream in ours.get("streams", {}).items():
        steps = [*stream[:1], *theirs.get("streams", {}).get(runner, [])[:1]]
        found = first_difference(steps[:1], steps[1:]) if len(steps) == 2 else None
        acts_alike = first.stage != INITIAL and runner == _LOCAL_RUNNER
        if found and found != first and (acts_alike or found.tensor == "start"):
            message = f"{name} differs from its twin at {found}, but should be identical."
            yield found.failure(message, _SUSPECTS["environment"], _SEED_ALL)


def check_same_seed(name: str, runs: Sequence[Run]) -> Judgement:
    if len(runs) < 2:
        return _no_evidence(f"{name} ran once, but should run twice to be compared.")
    if unfit := _lacks_evidence(name, runs):
        return unfit
    for run in runs[1:]:
        if found := first_difference(runs[0]["trace"], run["trace"]):
            suspect = next(text for key, text in _SUSPECTS.items() if found.stage.startswith(key))
            message = f"{name} differs from its twin at {found.where}, but should be identical"
            failed = found.failure(f"{message} (seed {run['seed']}).", suspect, _SEED_ALL)
            return failed.beside(list(_before_any_update(name, runs[0], run, found)))
    events = len(runs[0]["trace"])
    message = f"{name} is identical in {len(runs)} runs of {events} events."
    return on_its_device(name, runs, Judgement(Verdict.PASS, message))


def unless_repeatable(name: str, twins: Sequence[Run]) -> Judgement | None:
    """Why no other seed can be compared with these twins. Returns None if one can."""
    if unfit := _lacks_evidence(name, twins):
        return unfit
    if not any(first_difference(twins[0]["trace"], twin["trace"]) for twin in twins[1:]):
        return None
    reason = "the training differs with one seed too, so a difference between two shows nothing"
    return Judgement(Verdict.NOT_RUN, reason, needs="repeats", code="not-repeatable")


def check_other_seed(name: str, runs: Sequence[Run], twins: Sequence[Run] = ()) -> Judgement:
    """`runs` have two seeds. They are evidence only if the `twins`, which share one, are equal."""
    if unfit := _lacks_evidence(name, [*runs, *twins]):
        return unfit
    ours, theirs = runs
    seeds = f"seeds {ours['seed']} and {theirs['seed']}"
    if found := first_difference(_evidence(ours), _evidence(theirs)):
        if unrepeatable := unless_repeatable(name, twins):
            return unrepeatable
        message = f"{name} differs between {seeds} at {found}."
        observed = {"repeats": True} if twins else {}
        return on_its_device(name, runs, Judgement(Verdict.PASS, message, observed=observed))
    return Judgement(
        Verdict.FAIL,
        f"{name} trains the same with {seeds}, but should differ.",
        cause="suspect: the seed is ignored, or replaced by a constant.",
        fix="Pass the run's seed to every generator.",
        code="seed-ignored",
    )


def check_resume(name: str, straight: Run, before: Run, after: Run) -> Judgement:
    """`before` stops at a checkpoint, and `after` goes on from it in another process."""
    if unfit := _lacks_evidence(name, [straight, before]):
        return unfit
    resumed = before["trace"] + after["trace"]
    if not any(event["stage"] in _TRAINED for event in after["trace"]):
        return _no_evidence(f"{name} makes no update after its checkpoint, but should train on.")
    if found := first_difference(straight["trace"], resumed):
        return found.failure(
            f"{name}, resumed from a checkpoint, differs at {found.where}, but should equal "
            "the run that never stopped.",
            "the checkpoint leaves out some state",
            "Save the optimizers, the buffers, the environment and every generator's state.",
        )
    passed = Judgement(Verdict.PASS, f"{name} resumes exactly, over {len(resumed)} events.")
    return on_its_device(name, [straight, before, after], passed)


def check_trains(name: str, run: Run) -> Judgement:
    """The least that a setting must allow: the training runs, and its weights move."""
    if unfit := _lacks_evidence(name, [run]):
        return unfit
    return Judgement(Verdict.PASS, f"{name} trains, over {len(run['trace'])} events.")


def check_runner_streams(name: str, runs: Sequence[Run], runners: int) -> Judgement:
    """Each run's `streams` holds, for each env runner, the events of its first steps."""
    for run in runs:
        if run.get("cut_short"):
            return out_of_time(name, trained=any(run["streams"].values()))
        if (count := sum(map(bool, run["streams"].values()))) != runners:
            return _no_evidence(
                f"{name} has {count} env runners that step, but should have {runners}."
            )
    streams = runs[0]["streams"]
    for one, other in combinations(streams, 2):
        for tensor in ("start", "action"):
            ours, theirs = (
                [
                    event["tensors"][tensor]
                    for event in streams[runner]
                    if tensor in event["tensors"]
                ]
                for runner in (one, other)
            )
            shared = min(len(ours), len(theirs))
            if ours[:shared] == theirs[:shared]:
                return Judgement(
                    Verdict.FAIL,
                    f"{name}'s env runners {one} and {other} draw the same {tensor}s, but should "
                    "have distinct streams.",
                    cause="suspect: both get the same seed.",
                    fix="Add the runner's index to its seed.",
                    code="same-stream",
                )
    for run in runs[1:]:
        for runner, stream in streams.items():
            if found := first_difference(stream, run["streams"].get(runner, [])):
                return found.failure(
                    f"{name}'s env runner {runner} differs from its twin at {found.where}, but "
                    "should repeat.",
                    _SUSPECTS["environment"],
                    _SEED_ALL,
                )
    passed = Judgement(Verdict.PASS, f"{name}'s {runners} env runners are distinct and repeat.")
    return on_its_device(name, runs, passed)


def _evidence(run: Run) -> list[Event]:
    """The weights; for an algorithm that has none, all that it did."""
    stages = (INITIAL, *_TRAINED)
    return [e for e in run["trace"] if e["stage"] in stages or not run.get("learns", True)]


def _lacks_evidence(name: str, runs: Sequence[Run]) -> Judgement | None:
    for run in runs:
        if run.get("cut_short"):
            return out_of_time(name, trained=_weights_moved(run["trace"]))
        if not run["trace"]:
            return _no_evidence(f"{name} left an empty trace, but should record its training.")
        if weight := run.get("nan_in"):
            return nan_in_weights(name, weight)
        if run.get("learns", True) and not _weights_moved(run["trace"]):
            return _no_evidence(f"{name}'s weights never moved, but should change in training.")
    return None


def _weights_moved(trace: Sequence[Event]) -> bool:
    first: dict[str, str] = {}
    return any(
        first.setdefault(name, digest) != digest
        for event in trace
        if event["stage"] in (INITIAL, *_TRAINED)
        for name, digest in event["tensors"].items()
    )


def _no_evidence(message: str) -> Judgement:
    return Judgement(
        Verdict.FAIL,
        message,
        cause="Runs that do nothing match each other, which proves nothing.",
        fix="Train long enough for an update, with a learning rate above zero.",
        code="no-evidence",
    )
