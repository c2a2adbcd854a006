import pytest

from rlconform import paths
from rlconform.errors import InputError
from rlconform.expectations import load_expectations, settle
from rlconform.verdict import Judgement, Verdict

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
        ("format = 2", "newer"),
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
