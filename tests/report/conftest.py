"""Two made-up libraries with a few faults, runs of them and of the real ones, and a browser."""

import dataclasses
import os
import shlex
import shutil

import pytest

from rlconform.core.verdict import Verdict
from rlconform.libraries.listing import listed_cases
from rlconform.results.file import CaseResult, Results
from rlconform.results.report.catalogue import load_catalogue

FIRST = """
tested_ray = ["1.0", "2.0", "3.0", "4.0"]

[[fault]]
id = "bootstrap"
cases = ["test_learns_values[{IMPALA,APPO}-vector-time_limit]"]
versions = { ray = ">=2.0" }
reason = "IMPALA loses its bootstrap. The last step is not masked."
code = "wrong-value"
fix = "Mask it."

[[fault]]
id = "coefficient"
cases = ["test_restore_keeps[PPO-restore]"]
versions = { ray = ["==1.0", "==2.0"] }
reason = "A restore loses a coefficient."
code = "lost"

[[fault]]
id = "coefficient-in-rollback"
cases = ["test_restore_keeps[PPO-rollback]"]
versions = { ray = "==3.0" }
reason = "A restore loses a coefficient."
code = "lost"

[[fault]]
id = "schedule"
cases = ["test_restore_keeps[PPO-restore]"]
versions = { ray = "==2.0" }
reason = "A restore loses a schedule."
code = "lost"

[[fault]]
id = "flattened"
cases = ["test_default_model[*-dict_image_*]"]
except = ["*[IMPALA-*]"]
versions = { ray = "==1.0" }
reason = "An image in a Dict is flattened."
code = "flattened"

[[fault]]
id = "logs"
cases = ["test_metrics_logged[*-tune]"]
versions = { ray = "==4.0" }
without = ["pillow"]
reason = "Tune needs Pillow."
code = "raised"

[[fault]]
id = "race"
cases = ["test_same_seed[APPO-cpu]"]
versions = { ray = "==4.0" }
reason = "APPO races."
code = "differs"
intermittent = true

[[unsupported]]
id = "no-encoder"
cases = ["test_default_model[PPO-dict_image_*]"]
versions = { ray = ">=2.0" }
reason = "There is no encoder."
code = "refused"
"""
SECOND = """
[[fault]]
id = "other-logs"
cases = ["test_metrics_logged[OTHER_*]"]
versions = { other = "<7", torch = ">=1" }
reason = "The other library writes no logs."
code = "no-event-file"

[[fault]]
id = "other-numbers"
cases = ["test_number_gets_a_curve[OTHER-tensor]"]
versions = { other = "==8" }
reason = "The other library drops tensors."
code = "no-curve"
"""
FULL = [
    "checkpoints/f.py::test_restore_keeps[PPO-restore]",
    "checkpoints/f.py::test_restore_keeps[PPO-rollback]",
    "events/f.py::test_metrics_logged[PPO-tune]",
    "learning/f.py::test_learns_values[IMPALA-vector-time_limit]",
    "learning/f.py::test_learns_values[PPO-vector-time_limit]",
    "models/f.py::test_default_model[IMPALA-dict_image_vector]",
    "models/f.py::test_default_model[PPO-dict_image_vector]",
    "models/f.py::test_default_model[PPO-vector]",
    "models/f.py::test_remedied_model[PPO-dict_image_vector-mixed_encoder]",
    "reproducibility/f.py::test_same_seed[APPO-cpu]",
]


@pytest.fixture(scope="session")
def catalogue(tmp_path_factory):
    folder = tmp_path_factory.mktemp("catalogue")
    (folder / "expectations.toml").write_text(FIRST)
    (folder / "expectations-other.toml").write_text(SECOND)
    (folder / "bootstrap.py").write_text("print('<b>the script</b>')\n")
    return dataclasses.replace(load_catalogue(folder), scripts=folder)


def runs_of(catalogue):
    """Makes runs that go as the expectations say, but for their races, which pass."""

    def result(case, versions):
        entries = [e for e in catalogue.entries if e.holds_for(versions) and e.covers(case)]
        if not entries or entries[0].intermittent:
            return CaseResult(case, Verdict.PASS, Verdict.PASS, "It is so.")
        first = entries[0]
        faults = {e.id: e.title for e in entries if e.verdict is Verdict.KNOWN_FAULT}
        told = {"cause": first.reason, "expectation": first.id, "code": first.code}
        told |= {"fix": first.fix, "command": shlex.join(["pytest", f"suites/{case}"])}
        return CaseResult(case, first.verdict, Verdict.FAIL, "It is not.", faults=faults, **told)

    def make(ray, *, cell="", without=(), cases=FULL, more=(), **packages):
        """`without` holds parts of the IDs to leave out. `more` holds IDs or results to add."""
        versions = {"ray": ray, "torch": "2", "pillow": "1"} | packages
        versions = {name: version for name, version in versions.items() if version}
        chosen = [case for case in cases if not any(part in case for part in without)]
        found = [result(c, versions) if isinstance(c, str) else c for c in (*chosen, *more)]
        return Results(cell or ray, versions, "Linux", "", True, cases={c.id: c for c in found})

    return make


@pytest.fixture(scope="session")
def run(catalogue):
    return runs_of(catalogue)


@pytest.fixture(scope="session")
def real_catalogue():
    return dataclasses.replace(load_catalogue(), listed=listed_cases)


@pytest.fixture(scope="session")
def real_run(real_catalogue):
    """A run of some real cases on the default stack, which goes as the real expectations say."""

    def make(*cases):
        others = {"stable-baselines3": "2.9.2", "sb3-contrib": "2.9.2", "pillow": ""}
        results = runs_of(real_catalogue)("2.61.0", cell="default", cases=cases, **others)
        return dataclasses.replace(results, adapter="modules")

    return make


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    )
    if not chromium:
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("Chromium is not installed")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def visit(browser):
    """Whatever a test does, a page asks for nothing, raises nothing, and keeps text as text."""
    pages, files, requests, errors = [], set(), set(), []

    def opened(address, width=1280):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 720}))
        files.add(address.partition("#")[0])
        page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        return page

    yield opened
    foreign = sum(page.locator("img, a:not([href^='#'])").count() for page in pages)
    assert (requests, errors, foreign) == (files, [], 0)
    for page in pages:
        page.close()
