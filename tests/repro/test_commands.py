"""The kinds of command that `rlconform repro` takes, and those that it cannot answer for."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from rlconform.api import check_reproducible

PYTHON = sys.executable


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--", "no-such-command"], "was not found"),
        (["--", __file__], "not executable"),
        ([], "no command"),
        (["--runs", "1", "--", "true"], "at least 2"),
        (["--", PYTHON, "-c", "print('so far'); 1 / 0"], "ZeroDivisionError"),
        (["--timeout", "1", "--", "sh", "-c", "echo waiting; sleep 600"], "waiting"),
        (["--", PYTHON, "-c", "print('hello')"], "trains nothing"),
        (["--", "true"], "trains nothing"),
        (["--compare", __file__, "--", "true"], "did not write"),
    ],
)
def test_no_evidence(cli, words, message):
    status, answer, errors = cli("repro", "--json", *words)
    assert (status, answer["verdict"]) == (2, "no-evidence")
    assert message in errors


def test_weights_that_never_move_are_no_evidence(cli, script):
    status, _, errors = cli("repro", "--", PYTHON, script(scale="scale = 0")[0])
    assert status == 2
    assert "its weights never move" in errors


@pytest.mark.parametrize(("value", "status"), [("7", 0), ("$$", 1)])
def test_a_program_with_no_trace_is_compared_by_its_files(cli, tmp_path, value, status):
    write = f'mkdir "$0"; echo "saved to $0"; echo {value} > "$0/weights"'
    folder = tmp_path / "{run}"
    found, printed, _ = cli("repro", "--compare", folder, "--", "sh", "-c", write, folder)
    assert found == status
    assert "weaker evidence" in printed
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run-1", "run-2"]


def test_tracing_changes_no_result_and_keeps_the_users_sitecustomize(script, tmp_path):
    path, _ = script(scale="scale = sys.from_site")
    path.write_text(
        path.read_text()
        + "open(sys.argv[1], 'w').write(repr((actor[0].bias.tolist(), random.random())))"
    )
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.from_site = 2.0")
    (tmp_path / "wrapper.sh").write_text(f'cd "{tmp_path}" && "{PYTHON}" -m train "$1"')
    variables = {"PYTHONPATH": str(tmp_path)}
    subprocess.run(["sh", tmp_path / "wrapper.sh", "plain"], env=os.environ | variables, check=True)
    found = check_reproducible(["sh", tmp_path / "wrapper.sh", "{run}"], env=variables)
    assert (found.verdict, found.evidence) == ("identical", "trace")
    assert (tmp_path / f"run-{found.runs}").read_text() == (tmp_path / "plain").read_text()


def test_a_console_script_that_never_ends_is_stopped_by_steps(script):
    path, _ = script(repeat="while True:")
    path.write_text(f"#!{PYTHON}\n{path.read_text()}")
    path.chmod(0o755)
    assert "the first 25 optimizer steps" in check_reproducible([path], steps=25).message


def test_ctrl_c_leaves_no_process(wait_for, all_end):
    driver = psutil.Popen(
        [PYTHON, "-m", "rlconform", "repro", "--", "sh", "-c", "setsid sleep 600 & sleep 600"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: sum(p.name() == "sleep" for p in driver.children(recursive=True)) == 2)
    started = driver.children(recursive=True)
    driver.send_signal(signal.SIGINT)
    assert driver.wait() == 130
    all_end(started)
