"""The sweep that ships with rlconform draws the page on versions without a run."""

import lzma
import re
import runpy
from dataclasses import replace

import pytest

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.core.verdict import Verdict
from rlconform.results.last_sweep import FILE, read_sweep

PACKED = runpy.run_path(str(paths.DATA / "tools/ship_sweep.py"))["packed"]
CASE = "checkpoints/test_checkpoints.py::test_restore_keeps[SAC-from_checkpoint-coefficients]"


def test_the_page_gives_its_date_and_commit_and_advises_on_ppo(cli, visit, tmp_path):
    assert cli("report", "--last-sweep", "-o", tmp_path)[0] == 0
    sweep = read_sweep()
    said = f"on {sweep.date}, at commit {sweep.commit}."
    assert said in (tmp_path / "summary.md").read_text()
    page = visit(f"{(tmp_path / 'index.html').as_uri()}#algorithm=PPO&observation=vector")
    assert said in page.locator("#source").inner_text()
    assert page.locator("#unexpected").count() == 0
    assert any(run.versions["ray"] in page.locator("#answer").inner_text() for run in sweep.runs)


def test_it_is_small_and_names_no_folder_of_a_machine():
    assert FILE.stat().st_size < 200_000
    text = lzma.decompress(FILE.read_bytes()).decode()
    assert re.findall(r"/(?:root|home|tmp|work|Users)/\S*", text) == []


def test_it_is_never_drawn_in_place_of_missing_results(cli, tmp_path):
    status, _, errors = cli("report", "-o", tmp_path)
    assert (status, "--last-sweep" in errors, list(tmp_path.iterdir())) == (2, True, [])


def test_packing_keeps_each_verdict(real_run, tmp_path):
    run = replace(real_run(CASE), started="2099-01-02T03:04:05+00:00")
    run.write(tmp_path / "ray-2.61.0.json")
    PACKED(tmp_path).write(tmp_path / "packed")
    sweep = read_sweep(tmp_path / "packed")
    assert sweep.date == "2099-01-02"
    assert re.fullmatch("[0-9a-f]{7,}", sweep.commit)
    assert sweep.runs[0].cases == {CASE: replace(run.cases[CASE], command="")}


@pytest.mark.parametrize("is_complete", [True, False])
def test_a_red_or_unfinished_release_is_not_shipped(real_run, tmp_path, is_complete):
    run = replace(real_run(CASE), complete=is_complete)
    if is_complete:
        run.cases[CASE] = replace(run.cases[CASE], verdict=Verdict.FAIL)
    run.write(tmp_path / "ray-2.61.0.json")
    with pytest.raises(InputError, match="run it again"):
        PACKED(tmp_path)
