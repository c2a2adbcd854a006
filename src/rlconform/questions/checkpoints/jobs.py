"""Has one probe save an algorithm and the other restore it, for any library."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import FileLock

from rlconform.core.verdict import Judgement, Verdict
from rlconform.probe.protocol import REQUIRE_CUDA, Recipe, checkpoints
from rlconform.probe.protocol.checkpoints import Acted, Loss, Restored, Saved, SaveRequest, Subject
from rlconform.questions import jobs
from rlconform.questions.checkpoints.checks import (
    QUESTIONS,
    UPDATE,
    VARIED_ACTIONS,
    check_restored,
    check_standalone_policy,
)
from rlconform.target.pool import Job, ProbePool

#: The restore method in which a trial crashes, and Tune restores it.
TUNE = "tune"
#: Whether a checkpoint is saved on the device, and whether it is restored there.
MOVES = {"stays": (True, True), "to_cpu": (True, False), "from_cpu": (False, True)}
_STANDALONE_SEEDS = 4


@dataclass(frozen=True)
class Repair:
    """A remedy to try where one of these parts is lost."""

    parts: tuple[str, ...]
    remedy: str
    #: What the user should do, where the remedy is no function of a config.
    advice: str = ""
    #: How the path of the lost value begins, where the remedy mends only one place.
    place: str = ""

    def fits(self, loss: Loss) -> bool:
        return loss["part"] in self.parts and loss["path"].startswith(self.place)


def remedies_for(lost: Sequence[Loss], repairs: Sequence[Repair]) -> list[str]:
    return [repair.remedy for repair in repairs if any(map(repair.fits, lost))]


@dataclass(frozen=True)
class Opened:
    """A user's checkpoint, which a library has recognised and copied."""

    subject: Subject
    #: Says so if another version of the library wrote it.
    other_version: str
    repairs: list[Repair]
    #: How the files were interpreted, where there was a choice.
    notes: list[str] = field(default_factory=list)


def _subject(recipe: Recipe) -> Subject:
    return Subject(library=recipe["library"], recipe=recipe)


@dataclass(frozen=True)
class CheckpointJudge:
    probes: ProbePool
    #: For the checkpoints. It must last as long as the pool remembers its runs.
    folder: Path

    def _request(self, subject: Subject, purpose: str, seed: int = jobs.SEED) -> SaveRequest:
        key = hashlib.sha256(json.dumps([subject, purpose], sort_keys=True).encode()).hexdigest()
        (folder := self.folder / f"checkpoint-{key[:16]}").mkdir(exist_ok=True)
        return SaveRequest(subject=subject, seed=seed, folder=str(folder))

    def save(self, subject: Subject) -> Saved:
        request = self._request(subject, "restore")
        with FileLock(f"{request['folder']}.lock"):  # another worker may want the same one
            return self.probes.numbered(Job(checkpoints.SAVE, request), 0)

    def restore(self, subject: Subject, method: str) -> Restored:
        """Call `save` first, unless the method is TUNE, which saves too."""
        if method == TUNE:
            request = self._request(subject, TUNE)
            with FileLock(f"{request['folder']}.lock"):
                return self.probes.numbered(Job(checkpoints.RESTORE_IN_TUNE, request), 0)
        restoring = checkpoints.RestoreRequest(**self._request(subject, "restore"), way=method)
        return self.probes.numbered(Job(checkpoints.RESTORE, restoring), 1)

    def act_standalone(self, subject: Subject, seed: int = jobs.SEED) -> tuple[Saved, Acted]:
        request = self._request(subject, f"standalone-{seed}", seed)
        saved = self.probes.run(Job(checkpoints.SAVE_AND_ACT, request))
        return saved, self.probes.run(Job(checkpoints.ACT_ALONE, request), twin=1)

    def keeps(
        self, name: str, recipe: Recipe, method: str, question: str, repairs: Sequence[Repair] = ()
    ) -> Judgement:
        """A failure's fix names those of `repairs` that fit what was lost."""
        subject = _subject(recipe)
        if method != TUNE:
            self.save(subject)
        restored = self.restore(subject, method)
        found = check_restored(name, restored, question)
        lost = [loss for loss in restored["lost"] if question in (loss["part"], UPDATE)]
        fitting = [f'"{remedy}"' for remedy in remedies_for(lost, repairs)]
        if found.verdict != Verdict.FAIL or not fitting:
            return found
        advice = f"Add {' and '.join(fitting)} to the algorithm's `functions`, and check again."
        return replace(found, fix=f"{advice} For whatever is still lost: {found.fix}")

    def moving(self, name: str, recipe: Recipe, move: str) -> Callable[[str], Judgement]:
        """A function that takes a device, and judges a restore that makes one of `MOVES`."""

        def judge(device: str) -> Judgement:
            if device == "cuda":  # before a training on the CPU is spent on it
                self.probes.run(Job(REQUIRE_CUDA, {}))
            places = [device if on_device else "cpu" for on_device in MOVES[move]]
            before, after = (_subject(recipe | {"device": place}) for place in places)
            before["moves"] = after["moves"] = move != "stays"
            self.save(before)
            request = self._request(before, "restore")
            request["subject"] = after
            restoring = checkpoints.RestoreRequest(**request, way="restore")
            restored = self.probes.numbered(Job(checkpoints.RESTORE, restoring), 1)
            questions = [q for q in QUESTIONS if q != UPDATE or not before["moves"]]
            found = [check_restored(name, restored, question) for question in questions]
            return next((one for one in found if one.verdict.is_red), found[0]).beside(found)

        return judge

    def acts_standalone(self, name: str, recipe: Recipe) -> Judgement:
        """Tries further seeds if the short training gives a policy that takes only one action."""
        subject = _subject(recipe)
        for seed in range(jobs.SEED, jobs.SEED + _STANDALONE_SEEDS):
            found = check_standalone_policy(name, *self.act_standalone(subject, seed))
            if found.needs != VARIED_ACTIONS:
                break
        return found
