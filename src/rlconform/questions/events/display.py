"""Reports as text for a terminal."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rlconform.core.text import several
from rlconform.questions.events.checks import State
from rlconform.questions.events.survey import Report

BLOCKS, ASCII_BLOCKS = "▁▂▃▄▅▆▇█", "_.-=*#"
_FINDINGS_SHOWN, _TRIALS_NAMED, _SOUND_TRIALS_SHOWN = 8, 3, 20
_SOUND = (State.COMPLETE, State.INTACT, State.RUNNING)


def _printable(text: str) -> str:
    """A tag or an error may hold the terminal's control codes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def sparkline(values: Sequence[float], blocks: str = BLOCKS) -> str:
    finite = list(filter(math.isfinite, values)) or [0.0]
    low, spread = min(finite), max(finite) - min(finite)
    # The means of a constant curve's stretches may differ in their last bits.
    scale = (len(blocks) - 1) / spread if spread > 1e-9 * abs(low) else 0
    return "".join(blocks[round((v - low) * scale)] if math.isfinite(v) else " " for v in values)


def _table(rows: Sequence[Sequence[str]], alignments: str) -> Iterator[str]:
    rows = [list(map(_printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{c:{a}{w}}" for c, a, w in zip(row, alignments, widths, strict=True))
        yield ("  " + "  ".join(cells)).rstrip()


def _labelled(rows: Iterable[tuple[str, str]]) -> list[str]:
    return [f"  {label:<16} {_printable(text)}" for label, text in rows]


def _messages(report: Report) -> list[tuple[str, str]]:
    """The report's error, findings, fixes and notes, each with a label."""
    rows = [("error", report.error)] if report.error else []
    seen: Counter[str] = Counter()
    rest = defaultdict(list)
    for finding in report.findings:
        seen[finding.kind] += 1
        if seen[finding.kind] <= _FINDINGS_SHOWN:
            rows.append((finding.kind, finding.message))
        else:
            rest[finding.kind].append(finding)
    for kind, findings in rest.items():
        tags = ", ".join(dict.fromkeys(finding.tag for finding in findings if finding.tag))
        rows.append((kind, f"and {len(findings):,} more{tags and ': ' + tags}; see --json"))
    rows += [("cause" if c.shown else "possible cause", c.message) for c in report.causes]
    rows += [("fix", fix) for fix in dict.fromkeys(finding.fix for finding in report.findings)]
    return rows + [("note", note) for note in report.notes]


def one_trial(report: Report, blocks: str = BLOCKS) -> Iterator[str]:
    against = f", checked against {report.source}" if report.source and report.scalars else ""
    heading = f"{report.path}: {report.state}, {several(report.scalars, 'scalar')}{against}"
    yield _printable(heading)
    if report.curves:
        rows = [("points", "steps", "last", "curve", "tag")]
        for curve in report.curves:
            steps = f"{curve.first_step:,} to {curve.last_step:,}"
            steps = steps if curve.points > 1 else f"{curve.last_step:,}"
            outline = sparkline(curve.outline, blocks)
            rows.append((f"{curve.points:,}", steps, f"{curve.last_value:.5g}", outline, curve.tag))
        yield from ["", *_table(rows, ">>><<")]
    if messages := _messages(report):
        yield from [""] * bool(report.curves) + _labelled(messages)


def many_trials(root: Path, reports: Sequence[Report]) -> Iterator[str]:
    def name(report: Report) -> str:
        return str(report.path.relative_to(root))

    states = Counter(report.state for report in reports)
    counts = ", ".join(f"{states[state]:,} {state}" for state in State if states[state])
    scalars = several(sum(report.scalars for report in reports), "scalar")
    yield _printable(f"{root}: {several(len(reports), 'trial')} ({counts}), {scalars}")

    sound = [report for report in reports if report.state in _SOUND]
    rows = [("state", "scalars", "curves", "last step", "trial")]
    for report in [r for r in reports if r.state not in _SOUND] + sound[:_SOUND_TRIALS_SHOWN]:
        last = f"{max(curve.last_step for curve in report.curves):,}" if report.curves else ""
        sizes = f"{report.scalars:,}", f"{len(report.curves):,}"
        rows.append((report.state, *sizes, last, name(report)))
    yield from ["", *_table(rows, "<>>><")]
    if len(sound) > _SOUND_TRIALS_SHOWN:
        yield f"  and {len(sound) - _SOUND_TRIALS_SHOWN:,} more with no finding; see --json"

    # Each message is shown once, under the trials that share it.
    trials_of: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for report in reports:
        for row in dict.fromkeys(_messages(report)):
            trials_of[row].append(name(report))
    messages_of = defaultdict(list)
    for row, names in trials_of.items():
        messages_of[tuple(names)].append(row)
    for group, messages in sorted(messages_of.items(), key=lambda item: len(item[0])):
        heading = ", ".join(group[:_TRIALS_NAMED])
        if len(group) == len(reports):
            heading = f"all {len(group):,} trials"
        elif len(group) > _TRIALS_NAMED:
            heading += f" and {len(group) - _TRIALS_NAMED:,} more"
        yield from ["", _printable(f"{heading}:"), *_labelled(messages)]
