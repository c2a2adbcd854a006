"""The report recommends a version on evidence, and never because little is known of it."""

from dataclasses import replace

import pytest

from rlconform.core.verdict import Verdict
from rlconform.results.file import CaseResult
from rlconform.results.report.advice import advise, remedy_name
from rlconform.results.report.faults import State
from rlconform.results.report.libraries import build_libraries
from rlconform.results.report.table import build_table

IMAGE = "dict_image_vector"


@pytest.fixture
def advice(catalogue):
    def on(runs, algorithm="PPO", observation="vector"):
        (library,) = build_libraries(build_table(runs), catalogue)
        every = {(one.algorithm, one.observation): one for one in advise(library, catalogue)}
        return every[algorithm, observation]

    return on


def picked(advice):
    return [(s.release.cell, s.remedy and remedy_name(s.remedy.id)) for s in advice.picks.values()]


def test_the_newest_version_with_the_fewest_faults_is_picked(advice, run):
    runs = [*map(run, ("1.0", "2.0", "3.0", "4.0", "5.0")), run("4.0", cell="bare", pillow="")]
    assert picked(advice(runs)) == [("5.0", None)]
    assert picked(advice(runs, "IMPALA", "")) == [("1.0", None), ("5.0", None)]


def test_of_two_cells_with_one_version_the_better_is_picked(advice, run):
    runs = [run("4.0", cell="default"), run("4.0", cell="bare", pillow="")]
    assert picked(advice(runs)) == [("default", None)]


def test_an_observation_that_is_refused_needs_a_remedy_that_passed(advice, run):
    found = advice([run("3.0"), run("4.0", without=["remedied"])], observation=IMAGE)
    assert picked(found) == [("3.0", "mixed_encoder")]
    assert "refuses this observation" in found.candidates[1].obstacle
    assert picked(advice([run("4.0", without=["remedied"])], observation=IMAGE)) == []


def test_a_version_that_needs_no_remedy_comes_first(advice, run):
    case = f"models/f.py::test_default_model[PPO-{IMAGE}]"
    plain = run("3.0", more=[CaseResult(case, Verdict.PASS, Verdict.PASS, "")])
    found = advice([plain, run("4.0")], observation=IMAGE)
    assert picked(found) == [("3.0", None), ("4.0", "mixed_encoder")]


def test_a_fault_that_was_not_tried_counts_against_a_version(advice, run):
    other = "checkpoints/f.py::test_restore_keeps[PPO-tune]"
    thin = run("4.0", without=["test_restore_keeps"], more=[other])
    found = advice([run("2.0"), run("3.0"), thin])
    assert [(s.faults, s.at_most) for s in found.candidates] == [(2, 2), (1, 1), (0, 2)]
    assert picked(found)[0] == ("3.0", None)


def test_a_wildcard_touches_the_algorithms_that_have_such_a_case(catalogue, run):
    """The pattern is test_metrics_logged[*-tune]. It ran with PPO, and APPO has such a case too."""
    listed = replace(
        catalogue, listed=lambda _: {"events/f.py::test_metrics_logged[APPO-tune]": {}}
    )
    (library,) = build_libraries(build_table([run("4.0", pillow="")]), listed)
    logs = [fault.title for fault in library.faults].index("Tune needs Pillow.")
    states = {one.algorithm: one.faults.get(logs) for one in advise(library, listed)}
    assert states == {"PPO": (State.SEEN,), "APPO": (State.PRESUMED,), "IMPALA": None}


def test_a_fault_that_another_algorithm_shows_is_absent_if_this_ones_case_passes(advice, run):
    case = "learning/f.py::test_learns_values[APPO-vector-time_limit]"
    runs = [run("2.0", more=[case]), run("3.0", more=[CaseResult(case, *[Verdict.PASS] * 2, "")])]
    assert list(advice(runs, "APPO", "").faults.values()) == [(State.SEEN, State.ABSENT)]


def test_a_version_that_did_not_try_the_observation_comes_after_one_that_did(advice, run):
    untried = run("4.0", without=["[PPO-vector]"])
    assert picked(advice([run("2.0"), untried])) == [("2.0", None), ("4.0", None)]
    assert picked(advice([untried])) == [("4.0", None)]


def test_a_listed_refusal_counts_though_its_case_did_not_run(advice, run):
    found = advice([run("4.0", without=[f"[PPO-{IMAGE}"])], observation=IMAGE)
    assert (picked(found), found.newest.support.refuses) == ([], True)


CRASH = CaseResult("learning/f.py::test_clips[PPO-clipping]", Verdict.CRASH, Verdict.CRASH, "")


@pytest.mark.parametrize(
    ("spoil", "obstacle"),
    [
        (lambda run: run("4.0", without=["[PPO-"]), "no case of PPO ran"),
        (lambda run: run("4.0", without=["checkpoints"]), "PPO was not tried for checkpoints"),
        (lambda run: run("4.0", more=[CRASH]), "it has unexpected results"),
        (lambda run: replace(run("4.0"), complete=False), "the run is incomplete"),
        (
            lambda run: replace(run("4.0"), problems=["!"]),
            "the run has problems apart from its cases",
        ),
    ],
)
def test_a_version_is_not_picked_for_what_is_unknown_of_it(advice, run, spoil, obstacle):
    assert picked(advice([run("2.0"), run("4.0")])) == [("4.0", None)]
    found = advice([run("2.0"), spoil(run)])
    assert (picked(found), found.candidates[1].obstacle) == ([("2.0", None)], obstacle)


def test_a_run_of_a_few_cases_gives_no_advice(advice, run):
    found = advice([run("2.0", without=["checkpoints"])])
    assert (picked(found), found.candidates[0].obstacle) == (
        [],
        "most of its faults were not tried",
    )


def test_a_row_about_a_whole_library_touches_each_of_its_algorithms(catalogue, run):
    cases = ["e/f.py::test_number_gets_a_curve[OTHER-tensor]", "e/f.py::test_logs[OTHER_PPO-x]"]
    (library,) = build_libraries(build_table([run("4.0", cases=cases, other="8")]), catalogue)
    (only,) = advise(library, catalogue)
    assert (library.package, only.algorithm, only.candidates[0].faults) == ("other", "OTHER_PPO", 1)


def test_our_own_trainers_say_nothing_of_a_librarys_algorithm(advice, run):
    control = "learning/test_torch.py::test_trainer_learns_values[PPO-values]"
    found = advice([run("2.0"), run("4.0", without=["[PPO-"], more=[control])])
    assert found.candidates[1].obstacle == "no case of PPO ran"
