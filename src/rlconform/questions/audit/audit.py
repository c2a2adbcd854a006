"""Runs the parts of an audit in turn, and joins their answers."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rlconform.core.errors import InputError
from rlconform.core.tables import suggestion
from rlconform.questions.audit.outcome import KINDS, TAPE_KINDS, Answers, Audit, Coverage
from rlconform.questions.audit.runs import TIMEOUT_SECONDS, AuditRunner
from rlconform.questions.audit.tape.answers import judge_on_tape
from rlconform.questions.audit.watch import watch
from rlconform.questions.audit.wiring.answers import judge_wiring
from rlconform.questions.reproducibility.runs import Request, Runner, Say, Show
from rlconform.target.guard.files import FileGuard


@contextlib.contextmanager
def guarded_runner(
    request: Request, show: Show | None = None, say: Say | None = None
) -> Iterator[tuple[AuditRunner, FileGuard]]:
    show, say = show or (lambda *_: None), say or (lambda _: None)
    limited = replace(request, timeout=request.timeout or TIMEOUT_SECONDS)
    with contextlib.ExitStack() as stack:
        files = FileGuard(request.folder, {**os.environ, **request.env}, say)
        stack.callback(files.finish, lambda *_: False)
        runner = stack.enter_context(contextlib.closing(Runner(limited, files=files)))
        yield AuditRunner(runner, show, say, detects_silence=request.timeout is None), files


def audit(
    request: Request, allow: Sequence[str] = (), show: Show | None = None, say: Say | None = None
) -> Audit:
    request.validate()
    for kind in allow:
        if kind not in KINDS:
            raise InputError(f"--allow has {kind!r}, which is no kind; {suggestion(kind, KINDS)}")
    with guarded_runner(request, show, say) as (runner, files):
        answers = _ask(runner)
    answered = {one.kind for one in (*answers.checked, *answers.not_checked)}
    left_out = [Coverage(kind, "no check of it applies") for kind in KINDS if kind not in answered]
    return Audit(
        findings=[one for one in answers.findings if one.kind not in allow],
        warnings=[one for one in answers.warnings if one.kind not in allow],
        checked=answers.checked,
        not_checked=answers.not_checked + left_out,
        allowed=[one for one in answers.findings + answers.warnings if one.kind in allow],
        notes=files.notes,
    )


def _ask(runner: AuditRunner) -> Answers:
    watched = watch(runner)
    answers = judge_wiring(watched)
    if watched.framework:
        answers.extend(judge_on_tape(runner, watched))
    else:
        answers.not_checked += [Coverage(kind, "no optimizer takes a step") for kind in TAPE_KINDS]
    return answers
