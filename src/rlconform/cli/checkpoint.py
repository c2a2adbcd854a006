"""Shows what a checkpoint holds, and what a restore from it loses. The checkpoint is only read.

Loading a checkpoint runs the code in its pickles. That happens in a contained probe, but with your
rights, so give this command only checkpoints that you trust.
"""

import argparse
import contextlib
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from rlconform.cli.output import print_json
from rlconform.core.errors import InputError
from rlconform.core.verdict import Decided, Judgement, Verdict, outcome
from rlconform.libraries.interface import libraries
from rlconform.libraries.sb3.checkpoint_files import suggest_model
from rlconform.probe.protocol.checkpoints import REPLAY, WEIGHTS, Restored, Subject
from rlconform.questions.checkpoints.checks import (
    PARTS,
    UPDATE,
    check_restored,
    check_standalone_policy,
    describe,
)
from rlconform.questions.checkpoints.jobs import CheckpointJudge, Opened, remedies_for
from rlconform.target.client import Options
from rlconform.target.interpreter import Target, inspect_target
from rlconform.target.pool import DEFAULT_TIMEOUT, ProbePool

_STANDALONE = "policy_alone"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, metavar="PATH", help="the checkpoint")
    add(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help="a module that registers the checkpoint's environment or model",
    )
    add("--callbacks", action="store_true", help="run its callbacks, which may write to your files")
    add(
        "--algo",
        default="",
        metavar="NAME|FILE.py:CLASS",
        help="the algorithm or your subclass of it, where the checkpoint does not name it",
    )
    add("--rl-python", metavar="PATH", help="the interpreter or environment to load it in")
    add(
        "--rl-timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="the time limit of one step (default: %(default)s)",
    )
    add("--rl-allow-network", action="store_true", help="run a Ray that cannot be kept on loopback")
    add("--json", action="store_true", help="print one JSON object")


@dataclass(frozen=True)
class _Answer:
    facts: Restored
    #: By question.
    judgements: dict[str, Judgement]
    #: Remedies under which this setup has lost nothing.
    remedies: list[str]

    @property
    def loses(self) -> bool:
        return any(judgement.verdict.is_red for judgement in self.judgements.values())


def _open(target: Target, path: Path, copy: Path, algorithm: str) -> Opened:
    if not path.exists():
        suggest_model(path)
        raise InputError(f"{path}: no such file or folder")
    for library in libraries():
        if opened := library.open_checkpoint(target, path, copy, algorithm):
            return opened
    raise InputError(f"{path} is no checkpoint of an algorithm")


def _save_and_restore(judge: CheckpointJudge, subject: Subject, path: Path) -> _Answer:
    saved = judge.save(subject)
    if saved["lacks"]:
        raise InputError(f"{path} is incomplete: it lacks {saved['lacks'][0]}")
    if not saved["holds"].get(WEIGHTS):
        raise InputError(f"{path} is incomplete: restoring it leaves every weight as in a new one")
    if saved["cut_short"] or not saved["trained"]:
        raise InputError(f"a copy of {path} made too few updates in time; raise --rl-timeout")
    facts = judge.restore(subject, "restore")
    questions = [part for part in PARTS if part != REPLAY or REPLAY in facts["compared"]]
    found = {q: check_restored(saved["algorithm"], facts, q) for q in [*questions, UPDATE]}
    return _Answer(facts, found, [])


def _examine(judge: CheckpointJudge, opened: Opened, subject: Subject, path: Path) -> _Answer:
    answer = _save_and_restore(judge, subject, path)
    name = answer.facts["saved"]["algorithm"]
    answer.judgements[_STANDALONE] = outcome(
        lambda: check_standalone_policy(name, *judge.act_standalone(subject))
    )
    if remedies := remedies_for(answer.facts["lost"], opened.repairs):
        with contextlib.suppress(Decided, InputError):  # then there is no fix to offer
            if not _save_and_restore(judge, {**subject, "remedies": remedies}, path).loses:
                answer.remedies.extend(remedies)
    return answer


def _unloadable(path: Path, opened: Opened, failure: Judgement) -> InputError:
    if failure.verdict is Verdict.NOT_RUN:
        return InputError(f"{path} gets no verdict: {failure.message.rstrip('.')}. {failure.fix}")
    reason = (failure.evidence or failure.message).splitlines()[0]
    hint = "run this where its modules can be imported, and name those that register with --import"
    if opened.other_version:
        hint = f"{opened.other_version}; name an environment that has that version with --rl-python"
    return InputError(f"{path} cannot be restored and trained: {reason[:300]} ({hint})")


def _print(path: Path, opened: Opened, answer: _Answer) -> None:
    saved = answer.facts["saved"]
    when = f"{saved['steps']:,} steps" if "steps" in saved else f"iteration {saved['iteration']}"
    print(f"{path}: {saved['algorithm']}, after {when}", *opened.notes, sep="\n")
    for part, text in PARTS.items():
        count = saved["holds"].get(part, 0)
        print(f"  holds  {text}: {f'{count} trained values' if count else 'nothing trained'}")
    print("\nA copy was trained on, saved, and restored in a new process.")
    if saved["changed"]:
        print(f"Changed for that: {', '.join(saved['changed'])}.")
    for question, judgement in answer.judgements.items():
        lost = [loss for loss in answer.facts["lost"] if loss["part"] == question]
        for loss in lost:
            print(f"  LOST   {loss['path']} is {describe(loss)}")
        if not lost:
            label = {Verdict.PASS: "ok", Verdict.NOT_RUN: "open"}.get(judgement.verdict, "WRONG")
            print(f"  {label:<6} {judgement.message} {judgement.cause}".rstrip())
    if answer.remedies:
        print("\nFix, for the checkpoints to come. With it, this setup lost nothing:")
    elif fixes := [each.fix for each in answer.judgements.values() if each.fix]:
        print(f"\nTo try: {fixes[0]}")
    for repair in opened.repairs:
        if repair.remedy in answer.remedies:
            print(f"  {repair.advice or _as_a_call(repair.remedy)}")


def _as_a_call(remedy: str) -> str:
    module, _, function = remedy.rpartition(".")
    return f"config = {function}(config), from rlconform.{module}"


def run(options: argparse.Namespace) -> int:
    if not options.rl_timeout > 0:
        raise InputError("--rl-timeout should be above zero")
    path, target = options.path, inspect_target(options.rl_python)
    # As for a script in this folder, the probes and their workers can import what lies in it.
    known = filter(None, [os.environ.get("PYTHONPATH"), str(Path.cwd())])
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        opened = _open(target, path, scratch / "copy", options.algo)
        stack.enter_context(patch.dict(os.environ, PYTHONPATH=os.pathsep.join(known)))
        probes = ProbePool(
            target, timeout=options.rl_timeout, options=Options(options.rl_allow_network)
        )
        stack.callback(probes.close)
        subject: Subject = {
            **opened.subject,
            "imports": options.imports,
            "callbacks": options.callbacks,
        }
        try:
            answer = _examine(CheckpointJudge(probes, scratch), opened, subject, path)
        except Decided as failed:
            raise _unloadable(path, opened, failed.judgement) from None
    if options.json:
        found = {
            question: {"verdict": one.verdict, "message": one.message, "cause": one.cause}
            for question, one in answer.judgements.items()
        }
        saved, lost = answer.facts["saved"], answer.facts["lost"]
        keys = {key: dict(saved)[key] for key in ("algorithm", "iteration", "holds", "changed")}
        verdict = "loses" if answer.loses else "keeps"
        print_json(
            verdict,
            **keys,
            lost=lost,
            questions=found,
            remedies=answer.remedies,
            notes=opened.notes,
        )
    else:
        _print(path, opened, answer)
    return int(answer.loses)
