import re
from dataclasses import replace

import pytest

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.core.verdict import Judgement, Verdict
from rlconform.results.expectations import (
    NOT_SEEN_BEFORE,
    applicable,
    load_expectations,
    nearest_tested,
    settle,
)

ENTRY = """[[fault]]
id = "a"
cases = ["test_x[{SAC,DQN}-*]"]
except = ["test_x[DQN-cuda]"]
versions = { ray = [">=2.50,<3", "==1.5.2"] }
without = ["Pillow"]
reason = "No seed."
match = "differs"
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, encoding="utf-8"):
        (tmp_path / "e.toml").write_bytes(text.encode(encoding))
        return load_expectations(tmp_path / "e.toml")

    return write_and_load


@pytest.mark.parametrize(
    ("entry", "case", "found", "message", "final"),
    [
        (ENTRY, "SAC-cpu", "fail", "it differs", "known-fault"),
        (ENTRY, "SAC-cpu", "pass", "fine", "fail"),
        (ENTRY, "SAC-cpu", "crash", "boom", "crash"),
        (ENTRY, "SAC-cpu", "unsupported", "no", "fail"),
        (ENTRY, "SAC-cpu", "not-run", "no GPU", "not-run"),
        (ENTRY, "PPO-cpu", "fail", "it differs", "fail"),
        (ENTRY, "PPO-cpu", "pass", "fine", "pass"),
        (ENTRY, "PPO-cpu", "unsupported", "no", "fail"),
        (ENTRY, "DQN-cuda", "fail", "it differs", "fail"),
        (ENTRY + "intermittent = true", "SAC-cpu", "pass", "fine", "pass"),
        (ENTRY + "intermittent = true", "SAC-cpu", "fail", "it differs", "known-fault"),
        (ENTRY + "intermittent = true", "SAC-cpu", "timeout", "hung", "timeout"),
        (ENTRY.replace("fault", "unsupported"), "SAC-cpu", "unsupported", "differs", "unsupported"),
        (ENTRY.replace("fault", "unsupported"), "SAC-cpu", "crash", "differs", "crash"),
    ],
)
def test_settling(load, entry, case, found, message, final):
    judgement, _ = settle(
        f"s/f.py::test_x[{case}]", Judgement(Verdict(found), message), load(entry)
    )
    assert judgement.verdict == final


@pytest.mark.parametrize(
    ("installed", "holds"),
    [
        ({"ray": "2.61.0"}, True),
        ({"ray": "2.62.0rc1"}, True),
        ({"ray": "1.5.2"}, True),
        ({"ray": "2.40.0"}, False),
        ({"ray": "2.61.0", "pillow": "1"}, False),
        ({}, False),
    ],
)
def test_versions(load, installed, holds):
    assert load(ENTRY)[0].holds_for(installed) is holds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ENTRY.replace("reason", "raeson"), "did you mean 'reason'"),
        (ENTRY.replace("[[fault]]", "[[faults]]"), "did you mean 'fault'"),
        (ENTRY.replace('match = "differs"', ""), "match is missing"),
        (ENTRY.replace('"differs"', '"("'), "not a regular expression"),
        (ENTRY.replace("==1.5.2", "1.5.2"), "write a version as in"),
        (ENTRY.replace('["Pillow"]', "[1]"), "strings only"),
        (ENTRY + 'intermittent = "yes"', "true or false"),
        (ENTRY * 2, "used twice"),
        ("format = 3", "newer"),
        (ENTRY.replace("{SAC,DQN}", "{a,b}" * 40), "more than 10,000 choices"),
        (ENTRY + 'code = "' + "{a,b}" * 40 + '"', "more than 10,000 choices"),
        ("fault = [1]", "should be a table"),
        ("[[fault", "not valid TOML"),
    ],
)
def test_bad_files(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(load, encoding):
    assert load(ENTRY.replace("\n", "\r\n"), encoding) == load(ENTRY)


def test_every_shipped_fault_has_a_fix():
    entries = load_expectations(paths.SUITES / "expectations.toml")
    assert [entry.id for entry in entries if entry.verdict == "known-fault" and not entry.fix] == []


SHIPPED = load_expectations(paths.SUITES / "expectations.toml")
REPLAY = "test_same_seed[SAC-cpu]", "differs:gradients:1"
SAMPLING = "test_same_seed[PPO-cpu]", "differs:gradients:1"
NO_EVENTS = "test_metrics_logged[PPO-train]", "no-event-file:empty-folder"


def settled(ray, case, code, found="fail", strict=False):
    installed = {"ray": ray, "torch": "2.13.0", "pillow": "1"}
    entries = applicable(SHIPPED, installed, strict=strict)
    nearest = [] if strict else nearest_tested(SHIPPED, installed)
    return settle(case, Judgement(Verdict(found), "Any words.", code=code), entries, nearest)[0]


@pytest.mark.parametrize(
    ("ray", "failure", "verdict", "known_on"),
    [
        ("2.61.0", REPLAY, "known-fault", None),
        ("2.56.1", REPLAY, "known-fault", None),
        ("3.0.0.dev0", REPLAY, "known-fault", "2.61.0"),
        ("2.20.0", REPLAY, "known-fault", "2.40.0"),
        ("2.5.0", REPLAY, "fail", None),
        ("2.56.1", (REPLAY[0], "differs:initial-weights:1"), "fail", None),
        # Fixed in 2.43.0, so its return is news, also where 2.40.0 is the nearest tested version.
        ("2.41.0", SAMPLING, "known-fault", None),
        ("2.45.0", SAMPLING, "fail", None),
        ("2.56.1", SAMPLING, "fail", None),
        # It came with 2.55.0.
        ("2.54.1", NO_EVENTS, "fail", None),
        ("2.62.0", NO_EVENTS, "known-fault", "2.61.0"),
    ],
)
def test_an_untested_ray_borrows_from_its_neighbours(ray, failure, verdict, known_on):
    found = settled(ray, *failure)
    assert found.verdict == verdict
    assert found.details.get(NOT_SEEN_BEFORE, "").partition("known on ")[2] == (known_on or "")
    assert bool(found.cause and found.fix) is (verdict == "known-fault")


@pytest.mark.parametrize(
    ("ray", "strict", "verdict"),
    [("2.56.1", False, "pass"), ("2.56.1", True, "fail"), ("2.61.0", False, "fail")],
)
def test_a_pass_contradicts_only_a_tested_version(ray, strict, verdict):
    assert settled(ray, NO_EVENTS[0], "", "pass", strict).verdict == verdict


def test_strict_borrows_nothing():
    assert settled("2.62.0", *REPLAY, strict=True).verdict == "fail"


def test_a_new_refusal_gets_advice_that_a_user_can_follow():
    found = settled("2.56.1", "test_default_model[PPO-vector]", "refused", "unsupported")
    assert (found.verdict, "2.49.2 or 2.61.0" in found.fix) == ("fail", True)
    assert "expectations" not in found.fix


def test_a_file_that_names_no_tested_versions_applies_as_written(load):
    assert applicable(load(ENTRY), {"ray": "2.49.0"}) == []


def test_the_tested_versions_are_those_of_the_cells():
    pinned = re.findall(r"ray\[[a-z,]+\]==(\S+)", (paths.DATA / "tox.ini").read_text())
    assert set(pinned) == set(map(str, SHIPPED[0].tested))


@pytest.mark.parametrize(
    ("signs", "verdict"),
    [
        ('code = "differs"', "known-fault"),
        ('code = "differs:{gradients,iteration}:12"', "known-fault"),
        ('code = "differs:gradients:1"', "fail"),
        ('code = "diff"', "fail"),
        ('code = "differs"\nevidence = "^actor"', "known-fault"),
        ('code = "differs"\nevidence = "critic"', "fail"),
        ('code = "differs"\nmatch = "other words"', "fail"),
    ],
)
def test_codes(load, signs, verdict):
    found = Judgement(Verdict.FAIL, "Any words.", code="differs:gradients:12", evidence="actor.w")
    entries = load(ENTRY.replace('match = "differs"', signs))
    assert settle("test_x[SAC-cpu]", found, entries)[0].verdict == verdict


@pytest.mark.parametrize(
    ("mark", "found", "verdict"),
    [
        ("intermittent = true", "crash", "known-fault"),
        ("intermittent = true", "fail", "fail"),
        ("hides_others = true", "crash", "known-fault"),
        ("hides_others = true", "fail", "fail"),
        ("hides_others = true", "pass", "fail"),
        ("", "crash", "crash"),
    ],
)
def test_only_a_marked_fault_that_crashes_hides_another(load, mark, found, verdict):
    second = ENTRY.partition("[[fault]]")[2].replace('match = "differs"', 'code = "raised"')
    entries = load(ENTRY + "\n[[fault]]" + second.replace('id = "', f'{mark}\nid = "a'))
    judgement = Judgement(Verdict(found), "Any words.", code="raised:build")
    assert settle("test_x[SAC-cpu]", judgement, entries)[0].verdict == verdict


def test_a_pattern_of_many_stars_is_matched_at_once(load):
    (entry,) = load(ENTRY.replace("{SAC,DQN}-*", "*a" * 40 + "b"))
    assert [entry.covers(f"test_x[{'a' * 80}{end}]") for end in "bc"] == [True, False]


LOST = ENTRY.replace('match = "differs"', 'code = "lost"')


@pytest.mark.parametrize(
    ("evidence", "verdict", "message"),
    [
        (["alpha"], "fail", "eps is lost."),
        (["alpha", "eps"], "known-fault", "alpha is lost."),
        (["alpha|eps"], "known-fault", "alpha is lost."),
        (["alpha.*eps"], "known-fault", "alpha is lost."),
    ],
)
def test_each_symptom_needs_an_entry(load, evidence, verdict, message):
    entries = [LOST.replace('"a"', f'"{e}"') + f'evidence = "{e}"\n' for e in evidence]
    one, other = (
        Judgement(Verdict.FAIL, f"{path} is lost.", code="lost", evidence=path)
        for path in ("alpha", "eps")
    )
    found = replace(one.beside([other]), evidence="alpha eps")
    judgement, _ = settle("test_x[SAC-cpu]", found, load("".join(entries)))
    assert (judgement.verdict, judgement.message) == (verdict, message)


OPEN = LOST.replace("[[fault]]", "[[no_evidence]]").replace('"lost"', '"not-settled"')
UNSETTLED = Judgement(Verdict.NOT_RUN, "It has not settled", needs="settled", code="not-settled")
NO_GPU = Judgement(Verdict.NOT_RUN, "There is no GPU", needs="cuda", code="not-run")
SKIPPED = Judgement(Verdict.NOT_RUN, "It was skipped", code="not-run")


@pytest.mark.parametrize(
    ("entries", "found", "verdict"),
    [
        ("", UNSETTLED, "fail"),
        ("", replace(NO_GPU, needs="examination"), "fail"),
        ("", NO_GPU, "not-run"),
        ("", SKIPPED, "not-run"),
        (OPEN, UNSETTLED, "not-run"),
        (OPEN, replace(UNSETTLED, code="no-evidence"), "fail"),
        (OPEN, Judgement(Verdict.PASS, "Fine."), "pass"),
        (OPEN, Judgement(Verdict.FAIL, "Wrong.", code="not-settled"), "fail"),
        (ENTRY, UNSETTLED, "fail"),
        (ENTRY, SKIPPED, "fail"),
        (ENTRY, NO_GPU, "not-run"),
        (ENTRY + OPEN.replace('"a"', '"b"'), UNSETTLED, "fail"),
    ],
)
def test_a_strict_run_needs_evidence(load, entries, found, verdict):
    case, entries = "test_x[SAC-cpu]", load(entries)
    assert settle(case, found, entries, needs_evidence=True)[0].verdict == verdict
    assert settle(case, found, entries)[0].verdict == found.verdict


def test_ours_match_on_codes_and_are_all_about_ray():
    assert [
        e.id for e in SHIPPED if e.code == "*" or e.match.pattern or "ray" not in e.versions
    ] == []


def test_every_fault_of_ours_has_its_row_and_script():
    page = (paths.DATA / "docs/faults.md").read_text()
    assert [e.id for e in SHIPPED if e.verdict == "known-fault" and e.title not in page] == []
    scripts = {file.name for file in (paths.DATA / "docs/faults").glob("*.py")}
    assert set(re.findall(r"\(faults/(.*?)\)", page)) == scripts


NESTED = """format = 2
[[fault]]
id = "a"
reason = "No seed. It is in the buffer."
code = "differs"
fix = "Seed it."

[[fault.seen]]
cases = ["test_x[SAC]"]
versions = { ray = "==2.0" }

[[fault.seen]]
cases = ["test_x[DQN]"]
versions = { ray = "==3.0" }
code = "raised"
note = "DQN crashes."
"""


def test_a_fault_is_seen_in_each_place_on_that_places_versions(load):
    def verdict(case, ray, code):
        entries = applicable(load(NESTED), {"ray": ray})
        final, entry = settle(case, Judgement(Verdict.FAIL, "", code=code), entries)
        return final.verdict, entry and entry.id, final.cause, final.fix

    cause = "No seed. It is in the buffer."
    assert verdict("test_x[SAC]", "2.0", "differs") == ("known-fault", "a", cause, "Seed it.")
    assert verdict("test_x[DQN]", "3.0", "raised")[1:3] == ("a", f"{cause} DQN crashes.")
    assert verdict("test_x[DQN]", "3.0", "differs")[0] == "fail"
    assert verdict("test_x[SAC]", "3.0", "differs")[0] == "fail"


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ('note = "DQN', 'nots = "DQN', "seen number 2: unknown key 'nots'; did you mean 'note'"),
        ('note = "DQN', 'reason = "DQN', "seen number 2: unknown key 'reason'"),
        ('cases = ["test_x[DQN]"]', "cases = []", "seen number 2: cases is missing or empty"),
        ('versions = { ray = "==2.0" }', "", "seen number 1: versions is missing or empty"),
    ],
)
def test_a_mistake_in_a_nested_table_is_named(load, old, new, error):
    with pytest.raises(InputError, match=re.escape(error)):
        load(NESTED.replace(old, new))


def test_each_of_our_faults_has_one_entry():
    faults = [entry for entry in SHIPPED if entry.verdict == "known-fault"]
    assert len({entry.id for entry in faults}) == len({entry.title for entry in faults})


def test_a_class_is_optional_and_one_of_three(load):
    def classed(name):
        return load(NESTED.replace('id = "a"', f'id = "a"\nclass = "{name}"'))

    assert [entry.fault_class for entry in load(NESTED)] == ["", ""]
    assert [entry.fault_class for entry in classed("limit")] == ["limit", "limit"]
    with pytest.raises(InputError, match="unknown class 'bugs'; did you mean 'bug'"):
        classed("bugs")
