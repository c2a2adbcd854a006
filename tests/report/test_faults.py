"""The chart of faults tells seen, presumed, absent and not tried apart."""

from dataclasses import replace
from pathlib import Path

import pytest

from rlconform.core.verdict import Verdict
from rlconform.results.file import CaseResult
from rlconform.results.report.answers import where_seen
from rlconform.results.report.case_ids import observations_touched
from rlconform.results.report.catalogue import load_catalogue
from rlconform.results.report.libraries import build_libraries
from rlconform.results.report.render import render_markdown
from rlconform.results.report.table import build_table

BOOTSTRAP, COEFFICIENT = "IMPALA loses its bootstrap.", "A restore loses a coefficient."


@pytest.fixture
def chart(catalogue):
    """For each library and each of its faults, where the fault is."""

    def of(*runs):
        return {
            library.package: {
                fault.title: " ".join(where_seen(library, library.states(fault.entries))).strip()
                for fault in library.faults
            }
            for library in build_libraries(build_table(runs), catalogue)
        }

    return of


def test_a_fault_is_shown_where_it_came_and_went(chart, run):
    faults = chart(*map(run, ("4.0", "3.0", "2.0", "1.0")))["ray"]
    assert faults[BOOTSTRAP] == "Seen on 2.0 to 4.0. Absent on 1.0."
    assert faults[COEFFICIENT] == "Seen on 1.0 to 3.0. Absent on 4.0."
    assert (
        faults["A restore loses a schedule."]
        == "Seen on 2.0. Absent on 3.0, 4.0. Not tried on 1.0."
    )


def test_a_fault_that_was_not_tried_is_never_absent(chart, run):
    untried = [run(ray, without=["IMPALA"]) for ray in ("1.0", "3.0")]
    found = chart(*untried, run("2.0"), run("4.0"))["ray"][BOOTSTRAP]
    assert found == "Seen on 2.0, 4.0. Presumed on 3.0. Not tried on 1.0."


def test_a_case_that_shows_a_fault_on_other_versions_only_does_not_rule_it_out(chart, run):
    assert chart(run("3.0", without=["rollback"]))["ray"][COEFFICIENT] == "Presumed on 3.0."


def test_between_two_tested_versions_the_cases_of_both_must_pass(chart, run):
    assert chart(run("2.5", without=["rollback"]))["ray"][COEFFICIENT] == "Presumed on 2.5."
    assert COEFFICIENT not in chart(run("2.5"))["ray"]


def test_a_neighbours_fault_is_not_presumed_of_an_algorithm_that_did_not_run(chart, run):
    found = chart(run("1.5", without=["IMPALA", "APPO"]), run("2.0"))["ray"][BOOTSTRAP]
    assert found == "Seen on 2.0. Not tried on 1.5."


def test_a_run_that_tries_no_known_fault_is_not_shown_as_free_of_them(chart, run):
    unrelated = run("3.0", cases=["learning/f.py::test_clips[PPO-clipping]"])
    timed = run("4.0", cases=["benchmarks/f.py::test_forward[vector]"])
    assert chart(unrelated, timed)["ray"][BOOTSTRAP] == "Presumed on 3.0."


def test_a_race_that_passes_is_not_absent(chart, run):
    assert chart(run("4.0"))["ray"]["APPO races."] == "Presumed on 4.0."


@pytest.mark.parametrize("verdict", [Verdict.CRASH, Verdict.NOT_RUN])
def test_a_case_that_does_not_pass_rules_nothing_out(chart, run, verdict):
    case = "learning/f.py::test_learns_values[IMPALA-vector-time_limit]"
    runs = run("1.0", more=[CaseResult(case, verdict, verdict, "")]), run("2.0")
    assert chart(*runs)["ray"][BOOTSTRAP] == "Seen on 2.0. Not tried on 1.0."


def test_cells_of_one_version_are_named_where_they_differ(chart, run):
    faults = chart(run("4.0", cell="default"), run("4.0", cell="bare", pillow=""))["ray"]
    assert faults["Tune needs Pillow."] == "Seen on 4.0 (bare). Absent on 4.0 (default)."
    assert faults[BOOTSTRAP] == "Seen on 4.0."


def test_each_library_has_its_own_versions_and_its_own_evidence(chart, run):
    theirs = ["events/f.py::test_metrics_logged[OTHER_PPO-tune]"]
    ours = "events/f.py::test_trainer_logs[PPO-tune]"
    faults = chart(
        run("3.0", without=["test_metrics_logged"], more=[*theirs, ours], other="7.0"),
        run("4.0", pillow=""),
        run("", cell="alone", cases=theirs, other="6.0"),
        run("", cell="torch", cases=[ours]),
    )
    assert list(faults) == ["ray", "other"]
    assert faults["other"] == {"The other library writes no logs.": "Seen on 6.0. Absent on 7.0."}
    assert faults["ray"]["Tune needs Pillow."] == "Seen on 4.0. Not tried on 3.0."


def test_a_file_that_names_one_entry_for_a_case_still_shows_the_others(chart, run):
    recent, released = run("2.0"), run("2.0")
    released.cases = {id: replace(c, faults={}, code="") for id, c in recent.cases.items()}
    assert chart(released) == chart(recent)


def test_a_projects_own_faults_are_charted_without_ours(chart, run):
    case = "events/test_project.py::test_training_logs[DQN-sensors]"
    told = {"cause": "Ours has no curves. We know.", "expectation": "logs"}
    known = CaseResult(case, Verdict.KNOWN_FAULT, Verdict.FAIL, "", **told)
    faults = chart(run("3.0", cases=[case]), run("4.0", cases=[known.id], more=[known]))
    assert faults == {"ray": {"Ours has no curves.": "Seen on 4.0. Absent on 3.0."}}


def test_a_training_with_a_name_of_its_own_belongs_to_the_installed_library(chart, run):
    case = "events/test_project.py::test_training_logs[camera]"
    known = CaseResult(case, Verdict.KNOWN_FAULT, Verdict.FAIL, "", cause="It is so.")
    faults = chart(run("", cell="ours", cases=[], more=[known], other="7"))
    assert faults == {"other": {"It is so.": "Seen on 7."}}


@pytest.mark.parametrize(
    ("entry", "algorithm", "kinds"),
    [
        ("flattened", "PPO", {"dict_image_vector", "dict_image_discrete"}),
        ("flattened", "IMPALA", set()),
        ("bootstrap", "APPO", None),  # its "vector" is no observation
        ("bootstrap", "PPO", set()),
        ("logs", "IMPALA", None),
    ],
)
def test_what_an_entry_touches(catalogue, entry, algorithm, kinds):
    (found,) = (one for one in catalogue.entries if one.id == entry)
    touched = observations_touched(found, algorithm, catalogue.spaces)
    assert (touched if touched is None else set(touched)) == kinds


def test_the_summary_counts_faults_and_keeps_text_as_text(catalogue, run):
    hostile = "</script><img src=x> | [a](b) `c`"
    red = [CaseResult(f"m/f::x[{n}]", Verdict.CRASH, Verdict.CRASH, hostile) for n in "ab"]
    table = build_table([run("2.0", cell="new", more=red), run("1.0", cell="old")], ["old", "lost"])
    text = render_markdown(table, catalogue)
    rows = ("| old | 2 faults, 0 unexpected", "| new | 4 faults, 1 unexpected", "| lost | missing")
    assert sorted(rows, key=text.index) == list(rows)
    assert f"| {BOOTSTRAP} | Seen on 2.0. | Absent on 1.0. |\n" in text
    assert r"\</script\>\<img src=x\> \| \[a\]\(b\) `c`" in text
    assert "green" not in text


def test_the_summary_begins_with_what_is_unexpected_and_its_command(catalogue, run):
    told = {"command": "pytest 'm/f::x[a]'\n# <b>", "fix": "Use `a|b` or `c``<b>`."}
    red = CaseResult("m/f::x[a]", Verdict.FAIL, Verdict.FAIL, "`x_y` is 1.", **told)
    table = build_table([run("1.0"), run("2.0", cell="new", more=[red])])
    assert render_markdown(table, catalogue).split("\n\n")[1:6] == [
        "### Unexpected in new",
        r"- **Cell new:** x\[a\], fail. `x_y` is 1.",
        r"  Fix: Use <code>a\|b</code> or `c`<code>\<b\></code>.",
        "      pytest 'm/f::x[a]'\n      # <b>",
        "### Runs",
    ]


def test_a_stored_file_of_the_first_release_gives_a_page(cli, tmp_path):
    stored = Path(__file__).parents[1] / "results-schema-1.json"
    assert cli("report", stored, "-o", tmp_path)[0] == 0
    assert "| Seen on " in (tmp_path / "summary.md").read_text()


def test_our_own_faults_are_found_with_their_scripts():
    ours = load_catalogue()
    entry = next(entry for entry in ours.faults if entry.id == "vtrace-loses-bootstrap")
    assert "IMPALA" in ours.script(entry)
    assert ours.library_of("learning/f.py::test_learns_values[APEX_DDPG-values]") == "ray"
    assert ours.in_words("dict_image_vector") == "an image in a Dict"


@pytest.mark.parametrize("file", ["f.py", "test_project.py"])
def test_a_reworded_fault_is_still_one_fault(chart, run, file):
    def showing(ray, title):
        told = {"cause": title, "expectation": "mine", "faults": {"mine": title}}
        case = CaseResult(
            f"events/{file}::test_y[PPO]", Verdict.KNOWN_FAULT, Verdict.FAIL, "", **told
        )
        return run(ray, cases=[case.id], more=[case])

    faults = chart(showing("3.0", "Old words."), showing("4.0", "New words."))["ray"]
    assert faults["New words."] == "Seen on 3.0, 4.0."
    assert "Old words." not in faults


def test_a_fault_that_an_older_file_records_by_a_former_id_is_todays():
    ours = load_catalogue()
    name = "reproducibility/test_rllib.py::test_same_seed_multi_agent_replay[DQN-policy_each-cpu]"
    faults = {"modules-in-hash-order-replay": "As it was worded then."}
    case = CaseResult(name, Verdict.KNOWN_FAULT, Verdict.FAIL, "", faults=faults)
    assert [e.id for e in ours.entries_shown(case, {"ray": "2.61.0"})] == ["modules-in-hash-order"]
