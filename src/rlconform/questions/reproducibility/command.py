"""Does a training command repeat?"""

from dataclasses import replace

from rlconform.core.verdict import Judgement, Verdict
from rlconform.questions.reproducibility.outcome import Reproduction


def check_command_repeats(name: str, found: Reproduction) -> Judgement:
    details: dict[str, list[str]] = {}
    for label, text in found.rows():
        details.setdefault(label, []).append(text)
    joined = {label: "\n".join(dict.fromkeys(texts)) for label, texts in details.items()}
    confirmed = [cause for cause in found.causes if cause.confirmed]
    singly = [replace(found, causes=[cause]) for cause in confirmed] if len(confirmed) > 1 else []
    return Judgement(
        Verdict.PASS if found.identical else Verdict.FAIL,
        f"{name}: {found.message}",
        cause=joined.pop("cause", ""),
        fix=joined.pop("fix", ""),
        details=joined,
        code="" if found.identical else "command-differs",
        symptoms=[check_command_repeats(name, one) for one in singly],
    )
