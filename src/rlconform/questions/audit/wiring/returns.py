"""Is each return that is logged or printed one that the environment gave?"""

import bisect
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Sequence

from rlconform.questions.audit.result import Checked, NotChecked, Problem, Result
from rlconform.questions.audit.runs import Fact, Facts

#: A name with one of these words claims to be something else than a plain return.
_OTHER = re.compile(
    r"std|var|loss|len|step|norm|scal|clip|shap|discount|intrinsic|curios|pred|value|target|advant"
    r"|time|best|count|running|ema|smooth|moving|threshold|batch|cumul|model|error|gae|bonus|goal"
    r"|solved|limit|instant|_to_go|aux|penal"
)
_OF_EPISODES = re.compile(r"epi|ep[_/ ]|total|score|return(?!s)|(eval|test)\w*[_/ ]re")
_SUMMARY = re.compile(r"mean|avg|average|median|max|min|last ?_?\d|sum")
#: A mean may have the wrong divisor by one episode, or begin with zeros.
_MARGIN = 0.25


def _is_close(logged: Fact, value: float) -> bool:
    return math.isclose(logged["value"], value, rel_tol=1e-4, abs_tol=1e-4 + logged["rounding"])


def _is_among(logged: Fact, totals: Sequence[float]) -> bool:
    return any(_is_close(logged, total) for total in totals)


def _is_recent_mean(logged: Fact, totals: Sequence[float]) -> bool:
    sums = itertools.accumulate(reversed(totals))
    return any(_is_close(logged, total / count) for count, total in enumerate(sums, 1))


def _is_smoothed(series: Sequence[Fact], latest: Sequence[float]) -> bool:
    """Whether each value moves one and the same share of the way to the latest return."""
    shares = [
        (now["value"] - before["value"]) / (total - before["value"])
        for before, now, total in zip(series, series[1:], latest[1:], strict=False)
        if abs(total - before["value"]) > 10 * now["rounding"] + 1e-6
    ]
    return len(shares) > 2 and 0 < min(shares) <= max(shares) < min(1, min(shares) + 0.02)


class _Episodes:
    def __init__(self, facts: Facts) -> None:
        self.all = sorted(facts.of("episode"), key=lambda one: one["time"])
        self.whole = [one for one in self.all if one["whole"]]
        self._times = [one["time"] for one in self.whole]

    def before(self, logged: Fact) -> list[Fact]:
        return self.whole[: bisect.bisect(self._times, logged["time"])]

    def just_ended(self, logged: Fact) -> list[Fact]:
        return [one for one in self.before(logged) if one["time"] >= logged["stepped_at"] > 0]

    def explains(self, logged: Fact) -> bool:
        """A program that ends an episode itself logs its return before the reset."""
        ended = self.before(logged)
        upcoming = {e["environment"]: e for e in reversed(self.all) if e["time"] > logged["time"]}
        candidates = (self.just_ended(logged) or ended) + list(upcoming.values())
        if _is_among(logged, [one["total"] for one in candidates]):
            return True
        of_each = defaultdict(list)
        for one in ended:
            of_each[one["process"], one["environment"]].append(one["total"])
        groups = [[one["total"] for one in ended], *of_each.values()]
        return any(_is_recent_mean(logged, totals) for totals in groups)

    def wrapper_behind(self, series: Sequence[Fact]) -> Fact | None:
        """The innermost wrapper whose changed rewards add up to all of these values."""
        for wrapper in (one for episode in self.whole[:20] for one in episode["wrapped"]):
            name = wrapper["wrapper"]
            for logged in series:
                ended = self.before(logged)
                totals = [w["total"] for e in ended for w in e["wrapped"] if w["wrapper"] == name]
                if not (_is_among(logged, totals) or _is_recent_mean(logged, totals)):
                    break
            else:
                return wrapper
        return None


def _judge(series: list[Fact], episodes: _Episodes) -> Problem | bool:
    """Returns True for returns that are right, and False where that cannot be told."""
    name, first = series[0]["tag"].lower(), series[0]
    wrong = [logged for logged in series if not episodes.explains(logged)]
    if not wrong:
        return True
    if not (_OF_EPISODES.search(name) or re.match(r"\W*ep", first["printed"].lower())):
        return False
    if len(wrong) < 2 or 3 * len(wrong) < len(series):
        return False
    said = f"{first['tag']!r} is {wrong[0]['value']:.6g}"
    if wrapper := episodes.wrapper_behind(wrong):
        return Problem(
            f"{said}, the sum of the rewards as {wrapper['wrapper']} has changed them, but should "
            "be the environment's own return.",
            first["at"],
            f"Record the return inside {wrapper['wrapper']}: wrap the environment in "
            "`RecordEpisodeStatistics` first, and log what that reports.",
            can_be_meant=wrapper["own"],  # the user's own wrapper may define the task
        )
    fix = "Add up the rewards as the environment gives them, from 0 in each episode and for each "
    fix += "environment, or log what `RecordEpisodeStatistics` reports."
    ends = [episodes.just_ended(logged) for logged in series]
    if all(ends) and not _SUMMARY.search(name):
        if _is_smoothed(series, [ended[-1]["total"] for ended in ends]):
            return False
        total = episodes.just_ended(wrong[0])[-1]["total"]
        message = f"{said}, but the episode that has just ended has the return {total:.6g}."
        # A bare "reward" need not claim to be the whole episode's.
        return Problem(message, first["at"], fix, can_be_meant=not _OF_EPISODES.search(name))
    totals = [one["total"] for one in episodes.all]
    low, high = (1 + _MARGIN) * min(0, *totals), (1 + _MARGIN) * max(0, *totals)
    outside = [logged for logged in wrong if not low - 1e-6 <= logged["value"] <= high + 1e-6]
    if len(outside) < 2 or not _OF_EPISODES.search(name) or re.search("sum|total", name):
        return False
    message = f"{first['tag']!r} is {outside[-1]['value']:.6g}, but the episodes' returns lie "
    return Problem(f"{message}between {min(totals):.6g} and {max(totals):.6g}.", first["at"], fix)


def check_logged_returns(facts: Facts) -> Result:
    episodes = _Episodes(facts)
    if not episodes.whole:
        return NotChecked("no episode ends while the run is watched")
    until = min((one["time"] for one in facts.of("episodes cut off")), default=math.inf)
    by_name = defaultdict(list)
    for logged in facts.of("logged"):
        is_return = not _OTHER.search(logged["tag"].lower()) and math.isfinite(logged["value"])
        if is_return and episodes.whole[0]["time"] < logged["time"] < until:
            by_name[logged["tag"], logged["at"]["line"], logged["process"]].append(logged)
    if not by_name:
        return NotChecked("no return is logged or printed while the run is watched")
    verdicts = [(name, _judge(series, episodes)) for (name, *_), series in by_name.items()]
    if not (judged := list(dict.fromkeys(repr(name) for name, verdict in verdicts if verdict))):
        return NotChecked(f"{verdicts[0][0]!r} is neither one episode's return nor a plain mean")
    problems = [verdict for _, verdict in verdicts if isinstance(verdict, Problem)]
    problems.sort(key=lambda problem: problem.can_be_meant)
    return Checked(", ".join(judged), problems[:1])
