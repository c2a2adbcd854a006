"""The result file, the facts that it keeps, and the table that closes a run."""

import json
from pathlib import Path

import pytest

from rlconform.core import paths
from rlconform.core.verdict import Judgement, Verdict
from rlconform.plugin.closing import closing_lines
from rlconform.results.expectations import applicable, load_expectations
from rlconform.results.facts import kept_facts
from rlconform.results.file import CaseResult, Results, read_results
from rlconform.results.ratios import Speed
from rlconform.results.tally import faults_behind


def case(name, verdict, found=None, message="It is so.", **more):
    return CaseResult(name, Verdict(verdict), Verdict(found or verdict), message, **more)


@pytest.fixture
def write(tmp_path):
    def to_file(cell, *cases, ray="2.61.0", complete=True):
        results = Results(cell, {"ray": ray}, "Linux", "", complete, cases={c.id: c for c in cases})
        results.write(tmp_path / f"{cell}.json")
        return tmp_path / f"{cell}.json"

    return to_file


@pytest.mark.parametrize("speed", ["fast", {"ratio": 2}, vars(Speed(*[0] * 8, ""))])
def test_a_damaged_ratio_is_refused(cli, write, speed):
    file = write("cell", case("b/f::x", "pass", observed={"speed": speed}))
    status, _, error = cli("diff", file, file)
    assert (status, "a damaged result file" in error) == (2, True)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-20], "damaged"),
        (lambda text: "[]", "not a result file"),
        (lambda text: text.replace('"schema": 1', '"schema": 2'), "schema 2 is newer"),
        (lambda text: text.replace('"pass"', '"fine"'), "damaged"),
        (lambda text: text.replace('"It is so."', "7"), "message holds the wrong kind"),
    ],
)
def test_bad_result_files(cli, write, tmp_path, damage, message):
    file = write("cell", case("m/f::x", "pass"))
    file.write_text(damage(file.read_text()))
    for words in (["diff", file, file], ["report", file, "-o", tmp_path / "out"]):
        status, _, errors = cli(*words)
        assert status == 2
        assert message in errors
        assert len(errors.splitlines()) == 1


def test_a_stored_file_of_schema_1_opens_whole(tmp_path):
    stored = Path(__file__).with_name("results-schema-1.json")
    read_results(stored).write(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(stored.read_text())


def run_of(*digests):
    events = [
        {"stage": "gradients", "step": step, "tensors": {"same": "0", "weight": digest}}
        for step, digest in enumerate(digests, 1)
    ]
    return {"seed": 7, "trace": events}


def test_a_pass_keeps_its_keys_and_drops_its_traces():
    kept = kept_facts([run_of(*"abcdef"), {"trained": True}], Verdict.PASS)
    assert kept == [{"seed": 7, "trace": [], "shortened": ["trace"]}, {"trained": True}]


@pytest.mark.parametrize(
    ("other", "parting"),
    [("abxy", [{"stage": "gradients", "step": 3, "tensors": {"weight": "x"}}]), ("ab", [])],
)
def test_a_known_fault_keeps_the_event_at_which_its_runs_part(other, parting):
    first, _, last = kept_facts([run_of(*"abcd")] * 2 + [run_of(*other)], Verdict.KNOWN_FAULT)
    assert [(event["step"], event["tensors"]["weight"]) for event in first["trace"]] == [(3, "c")]
    assert last["trace"] == parting


def test_an_unexpected_result_keeps_all_its_facts():
    facts = [run_of(*"ab" * 100), {"error": {"line": 3, "traceback": "Traceback"}}]
    assert kept_facts(facts, Verdict.CRASH) == facts
    assert kept_facts(facts, Verdict.UNSUPPORTED)[1]["error"] == {"line": 3, "traceback": ""}


@pytest.mark.parametrize("facts", [[[1, 2]], [None], [{"trace": "mine"}, {"trace": [1]}]])
def test_the_facts_of_a_teams_own_operation_may_have_any_shape(facts):
    assert kept_facts(facts, Verdict.KNOWN_FAULT) == facts


def test_the_closing_table_counts_faults_and_not_cases():
    both = {"a": "The first is lost.", "b": "The second is lost."}
    cases = [
        case("checkpoints/f::keeps[A]", "known-fault", "fail", faults=both),
        case("checkpoints/f::keeps[B]", "known-fault", "fail", cause="The first is lost. Why."),
        *(case(f"models/f::reads[{row}]", "crash", code="raised:build") for row in "AB"),
        case("models/f::reads[C]", "pass"),
    ]
    lines = [" ".join(line.split()) for line in closing_lines(cases, (), {}) if line]
    assert lines == [
        "3 faults, 1 unexpected",
        "unexpected 2 x reads[A]: It is so.",
        "known fault 2 x The first is lost.",
        "known fault 1 x The second is lost.",
        "suite faults unexpected | pass known fault fail crash",
        "checkpoints 2 0 | 0 2 0 0",
        "models 1 1 | 1 0 0 2",
    ]


def test_a_case_names_each_fault_that_explains_it():
    entries = applicable(load_expectations(paths.SUITES / "expectations.toml"), {"ray": "2.61.0"})

    def named(evidence):
        found = Judgement(Verdict.FAIL, "", code="lost:coefficients", evidence=evidence)
        return len(faults_behind("test_restore_keeps[PPO-restore-coefficients]", found, entries))

    assert [named("kl_coeff"), named("kl_coeff entropy_coeff_schedulers")] == [1, 2]
