"""The page in Chromium: by mouse, by keyboard, and at a phone's width."""

import os
import shutil

import pytest

from rlconform.core.verdict import Verdict
from rlconform.results.file import CaseResult
from rlconform.results.ratios import Speed
from rlconform.results.report.render import render_html
from rlconform.results.report.table import build_table

HOSTILE = '</script><img src=x onerror="document.title=1"> {{ 7 * 7 }}'


def timed(row, ratio):
    speed = vars(Speed(ratio, ratio / 1.01, ratio * 1.01, 1, 1, 1, 1, 6, HOSTILE))
    case = f"benchmarks/f.py::test_forward[{row}]"
    return CaseResult(case, Verdict.PASS, Verdict.PASS, "It is so.", observed={"speed": speed})


@pytest.fixture(scope="module")
def address(catalogue, run, tmp_path_factory):
    told = {"cause": "why", "fix": "how", "command": "again"}
    broken = CaseResult("models/f.py::test_cnn[DQN]", Verdict.CRASH, Verdict.CRASH, HOSTILE, **told)
    told = {"cause": HOSTILE, "fix": HOSTILE, "link": "javascript:alert(1)", "expectation": "own"}
    own = CaseResult(f"own/f.py::test_x[A{HOSTILE}]", Verdict.KNOWN_FAULT, Verdict.FAIL, "", **told)
    others = [timed(f"image-{batch}", 1.1) for batch in (1, 32, 512)]
    runs = [
        run("1.0", more=["models/f.py::test_cnn[DQN]", timed("vector-1", 1.5), *others]),
        *(run(f"2.{minor}", without=["models/"]) for minor in range(25)),
        run("3.0", more=[broken, own]),
        run("4.0", more=[timed("vector-1", 3), timed("OTHER_PPO-vector-1", 2)], other="7"),
        run("", cell=HOSTILE, cases=["events/f.py::test_metrics_logged[OTHER_PPO-x]"], other="6"),
    ]
    file = tmp_path_factory.mktemp("site") / "index.html"
    file.write_text(render_html(build_table(runs, ["lost"]), catalogue), encoding="utf-8")
    return file.as_uri()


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
def page(browser, address):
    """Whatever a test does, the page asks for nothing, raises nothing, and keeps text as text."""
    page, requests, errors = browser.new_page(), set(), []
    page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address)
    yield page
    assert (requests, errors, page.locator("img, a:not([href^='#'])").count()) == ({address}, [], 0)
    page.close()


def tab_to(page, selector):
    for _ in range(100):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"the Tab key does not reach {selector}")


def test_the_page_opens_on_the_faults(page):
    assert page.locator("h2:visible").all_inner_texts() == [
        "Faults of ray 6 known",
        "Faults of other 1 known",
        *("Speed", "Runs", "Cases"),
    ]
    fault = page.locator(".fault", has_text="IMPALA loses its bootstrap")
    assert fault.locator(".where").inner_text() == "Seen on 2.0 to 4.0."
    marks = fault.locator("i").evaluate_all("marks => marks.map(mark => mark.className)")
    assert marks == ["absent"] + ["seen"] * 27
    assert "4 faults, 1 unexpected" in page.inner_text("#runs tr:has-text('ray 3.0')")
    assert "green" not in page.inner_text("body")


def test_a_version_is_chosen_and_a_fault_is_read_by_keyboard(page):
    tab_to(page, "[name=algorithm]")
    page.keyboard.type("PPO")
    page.keyboard.press("Tab")
    page.keyboard.type("dict_image_v")
    assert page.inner_text("#answer strong") == "Use ray 4.0, with the remedy mixed_encoder."
    assert "2.0 to 2.24: PPO was not tried for models." in page.inner_text("#answer")
    assert page.url.endswith("#algorithm=PPO&observation=dict_image_vector")
    assert page.locator(".picked").all_inner_texts() == ["4.0"]
    assert "IMPALA loses" not in page.inner_text("#faults .library")

    page.goto(page.url.partition("#")[0] + "#algorithm=IMPALA&observation=")
    page.wait_for_selector("#answer :text('The newest that qualifies is ray 4.0.')")
    tab_to(page, ".pick + .pick summary")
    page.keyboard.press("Enter")
    tab_to(page, ".pick + .pick button")
    page.keyboard.press("Enter")
    assert page.locator(".fault[open] dd").all_inner_texts()[:3] == [
        "Absent on 1.0.",
        "IMPALA loses its bootstrap. The last step is not masked.",
        "Mask it.",
    ]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.inner_text(".fault[open] pre") == "print('<b>the script</b>')\n"


def test_two_libraries_share_a_benchmarks_row(page):
    row = page.locator(".benchmark").first
    assert row.locator(".mark > :first-child").all_inner_texts() == ["1.0", "4.0", "4.0, OTHER_PPO"]
    old, new, other = (dot.bounding_box()["x"] for dot in row.locator("circle").all())
    assert old < other < new
    page.click("#chart summary")
    page.fill("#chart input", "IMAGE 512")
    assert page.locator("#chart h3:visible").all_inner_texts() == ["test_forward[image-512]"]


def test_the_cases_begin_with_what_is_unexpected_and_can_be_filtered(page):
    def shown():
        return page.locator("#groups tbody th").all_inner_texts()

    assert page.locator("#groups h3").first.inner_text() == "models"
    assert shown()[0] == "test_cnn[DQN]"
    page.select_option("[name=suite]", "learning")
    assert len(shown()) == 2
    page.check("[name=differs]")
    assert shown() == ["test_learns_values[IMPALA-vector-time_limit]"]
    page.fill("[name=text]", "nothing like it")
    assert shown() == []
    page.goto(page.url + "#text=CRASH&suite=models&differs")
    page.reload()
    assert shown() == ["test_cnn[DQN]"]


def test_a_case_is_read_by_keyboard(page):
    page.focus("[name=differs]")
    tab_to(page, "#groups td button")
    for key in ("ArrowRight", "Enter"):  # past the cells that lack the case
        page.keyboard.press(key)
    assert page.inner_text("dialog h2") == "test_cnn[DQN] on 3.0: crash"
    assert page.locator("dialog dd").all_inner_texts() == [HOSTILE, "why", "how", "again"]
    for key in ("Escape", "Tab"):
        page.keyboard.press(key)
    assert page.evaluate("document.activeElement.tagName") == "SUMMARY"


def test_nothing_is_wider_than_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.select_option("[name=algorithm]", "IMPALA")
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    newest = page.locator(".fault:visible .strip i:last-child").first.bounding_box()
    assert newest["width"] > 8
    assert newest["x"] + newest["width"] <= 360
