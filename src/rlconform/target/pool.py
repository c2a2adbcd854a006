"""The pool of warm probes, and the methods by which a case runs jobs in them."""

import contextlib
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, cast

from rlconform.core import paths
from rlconform.core.raised import judge_error
from rlconform.core.verdict import Decided, not_run
from rlconform.probe.protocol import Answer, Operation, Request, Run
from rlconform.target.client import Options, Probe
from rlconform.target.hash_seeds import more_seeds, twin_seeds
from rlconform.target.interpreter import Target

DEFAULT_TIMEOUT = 300.0
#: The agents and policies of the multi-agent cases, which the two warm probes order differently.
PLAYERS = ("left", "right")
#: The fraction of a run's time limit that one training may take.
_TRAINING_SHARE = 0.3


@dataclass(frozen=True)
class Job(Generic[Request, Answer]):
    """An operation of the probe, with its arguments."""

    operation: Operation[Request, Answer]
    arguments: Request

    def but(self, **changes: Any) -> "Job[Request, Answer]":
        return Job(self.operation, cast(Request, {**self.arguments, **changes}))


class ProbePool:
    """Two separately started probes with different hash seeds. A lost one is replaced.

    With a `memo` folder, a numbered run of a job is made once and serves every case that
    asks for it, in any worker.
    """

    def __init__(
        self,
        target: Target,
        *,
        timeout: float = DEFAULT_TIMEOUT,
        options: Options | None = None,
        memo: Path | None = None,
        operations: Mapping[str, str] | None = None,
    ) -> None:
        self.target = target
        self.timeout = timeout
        #: The facts of every run since this list was last cleared.
        self.facts: list[Mapping[str, object]] = []
        self.options = options or Options()
        #: The job whose twins were last compared.
        self.compared: Job[Any, Run] | None = None
        self.memo = memo
        #: A team's own operations: for each name, `FILE.py:FUNCTION`.
        self.operations = operations or {}
        self._probes: dict[int, Probe] = {}

    def run(self, job: Job[Any, Answer], *, twin: int = 0) -> Answer:
        return self._record(self._ask(self._probe(twin), job))

    def twins(self, job: Job[Any, Run], runs: int = 2) -> list[Run]:
        """The same job up to `runs` times, in turn in the two probes, until two runs differ.

        If a set of the job's names has the same order in both probes, further runs are made in
        fresh probes with other hash seeds.
        """
        self.compared = job
        made = [self.numbered(job, 0)]
        while len(made) < runs and made[-1] == made[0]:
            made.append(self.numbered(job, len(made)))
        if made[-1] == made[0]:
            for seed in more_seeds(self.target.python, made[0].get("names", ()), self._hash_seeds):
                made.append(self.alone(job, seed))
                if made[-1] != made[0]:
                    break
        return made

    def alone(self, job: Job[Any, Answer], hash_seed: int = 1) -> Answer:
        """A run in a probe of its own, for a job that must not share a process with others."""
        with contextlib.closing(self._start(hash_seed)) as probe:
            return self._record(self._ask(probe, job))

    def each(self, jobs: Sequence[Job[Any, Answer]]) -> list[Answer]:
        """The first run of each job."""
        return [self.numbered(job, 0) for job in jobs]

    def numbered(self, job: Job[Any, Answer], number: int) -> Answer:
        """The run with this number, which is made once. Odd ones are made in the second probe."""
        if self.memo is None:
            return self.run(job, twin=number % 2)
        key = json.dumps([job.operation, job.arguments, number], sort_keys=True)
        kept = self.memo / hashlib.sha256(key.encode()).hexdigest()
        with contextlib.suppress(OSError):
            return self._record(json.loads(kept.read_text()))
        facts = self.run(job, twin=number % 2)
        with contextlib.suppress(OSError):
            paths.write_atomically(kept, json.dumps(facts))
        return facts

    def _record(self, facts: Answer) -> Answer:
        self.facts.append(facts)
        return facts

    def _probe(self, twin: int) -> Probe:
        if twin in self._probes and not self._probes[twin].usable:
            self._probes.pop(twin).close()
        if twin not in self._probes:
            self._probes[twin] = self._start(self._hash_seeds[twin % 2] + 100 * (twin // 2))
        return self._probes[twin]

    @property
    def _hash_seeds(self) -> tuple[int, int]:
        return twin_seeds(self.target.python, PLAYERS)

    def _start(self, hash_seed: int) -> Probe:
        options = replace(self.options, patience=_TRAINING_SHARE * self.timeout)
        return Probe(self.target.python, hash_seed=hash_seed, options=options)

    def located(self, operation: str) -> str:
        """The operation as a probe finds it."""
        return self.operations.get(operation, operation)

    def _ask(self, probe: Probe, job: Job[Any, Answer]) -> Answer:
        probe.send(self.located(job.operation), job.arguments)
        reply = probe.receive(self.timeout)
        if reply["spent"]:
            probe.alive = False  # replaced on its next use; its files are readable until then
        if "missing" in reply:
            missing = reply["missing"]
            fix = missing["fix"] or self.target.install_command(missing["name"])
            raise not_run(missing["name"], missing["reason"], fix)
        if "error" in reply:
            self._record({"error": reply["error"]})
            raise Decided(judge_error(reply["error"]))
        return reply["facts"]

    def close(self) -> None:
        """End the probes. The pool starts new ones if it is used again."""
        while self._probes:
            self._probes.popitem()[1].close()
