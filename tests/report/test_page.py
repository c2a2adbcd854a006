"""The page in Chromium: by mouse, by keyboard, and at a phone's width."""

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
    told = {"cause": "why `x`", "fix": "how", "command": "again"}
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


@pytest.fixture
def page(visit, address):
    return visit(address)


WIDTHS = pytest.mark.parametrize("width", [1280, 360])


def tab_to(page, selector):
    for _ in range(100):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"the Tab key does not reach {selector}")


def test_the_page_opens_on_what_is_unexpected_and_the_faults(page):
    assert page.locator("h2:visible").all_inner_texts() == [
        "1 unexpected result, in 3.0",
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
    tab_to(page, ".pick + .pick a")
    page.keyboard.press("Enter")
    assert page.locator(".fault[open] dd").all_inner_texts()[:3] == [
        "IMPALA loses its bootstrap. The last step is not masked.",
        "Mask it.",
        "Absent on 1.0.",
    ]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.inner_text(".fault[open] dd details").splitlines() == [
        "A script that shows the fault, and does not fix it",
        "# bootstrap.py shows the fault. It is not the fix.",
        "print('<b>the script</b>')",
    ]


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
    page.goto(page.url.partition("#")[0] + "#text=CRASH&suite=models&differs")
    assert shown() == ["test_cnn[DQN]"]


def test_a_case_is_read_by_keyboard(page):
    page.focus("[name=differs]")
    tab_to(page, "#groups td button")
    for key in ("ArrowRight", "Enter"):  # past the cells that lack the case
        page.keyboard.press(key)
    assert page.inner_text("dialog h2") == "test_cnn[DQN] on 3.0: crash"
    assert page.locator("dialog dd").all_inner_texts() == [HOSTILE, "why x", "how", "again"]
    for key in ("Escape", "Tab"):
        page.keyboard.press(key)
    assert page.evaluate("document.activeElement.tagName") == "SUMMARY"


def is_on_screen(locator):
    """Whether a click at its middle would reach it, with no scrolling."""
    return locator.evaluate(
        """one => {
          const {x, y, width, height} = one.getBoundingClientRect();
          return one.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }"""
    )


@WIDTHS
def test_one_red_cell_among_many_is_named_first_with_its_command(visit, address, width):
    page = visit(address, width)
    assert page.inner_text("#unexpected li").split("\n\n") == [
        "3.0: test_cnn[DQN], crash.",
        HOSTILE,
        "Fix: how",
        "again",
    ]
    assert is_on_screen(page.locator("#unexpected .command"))
    page.click("#unexpected li a")
    assert page.inner_text("dialog h2") == "test_cnn[DQN] on 3.0: crash"
    assert page.locator("dialog code").all_inner_texts() == ["x", "again"]
    page.click("dialog button")
    page.click("nav :text('Cases')")
    assert is_on_screen(page.locator("td.crash"))
    assert is_on_screen(page.locator("tr:has(td.crash) th"))


def test_every_unexpected_case_is_listed_with_its_command(visit, catalogue, run, tmp_path):
    ids = [f"m/f.py::test_{test}[{row}]" for test in "abcde" for row in "AB"]
    red = [CaseResult(id, Verdict.FAIL, Verdict.FAIL, "", command=f"pytest {id}") for id in ids]
    table = build_table([run("3.0", more=red[:2]), run("4.0"), run("5.0", more=red[2:])])
    (file := tmp_path / "index.html").write_text(render_html(table, catalogue), encoding="utf-8")
    page = visit(file.as_uri())
    assert page.inner_text("#unexpected h2") == "5 unexpected results, in 3.0, 5.0"
    assert page.locator("#unexpected .command").all_text_contents() == [c.command for c in red]


def view_of(page):
    return page.evaluate(
        """() => ({
          controls: [...document.querySelectorAll("input,select")].map(c => [c.value, c.checked]),
          open: [...document.querySelectorAll("details[open], dialog[open]")].map(one => one.id),
          text: document.body.innerText,
        })"""
    )


@WIDTHS
def test_the_address_holds_the_whole_view(visit, address, width):
    """After each step, Back and Forward give that view again, and so does the address alone."""
    page = visit(address, width)

    def typed(name, text):
        page.locator(f"[name={name}]").press_sequentially(text)

    def opened(selector):
        """It changes the present entry of the history, and adds none."""
        before = page.url
        page.click(selector)
        page.wait_for_function("before => location.href !== before", arg=before)

    steps = [
        lambda: None,
        lambda: page.select_option("[name=algorithm]", "PPO"),
        lambda: page.select_option("[name=observation]", "dict_image_vector"),
        lambda: (page.select_option("[name=algorithm]", "IMPALA"), opened("#answer summary")),
        lambda: (page.click("nav :text('Speed')"), opened("#chart summary")),
        lambda: typed("benchmark", "512"),
        lambda: page.click("nav :text('Cases')"),
        lambda: typed("text", "learns"),
        lambda: page.select_option("[name=suite]", "learning"),
        lambda: page.check("[name=differs]"),
        lambda: page.click("#groups td.known-fault button >> nth=0"),
    ]
    views = []
    for step in steps:
        step()
        views.append((page.url, view_of(page)))
    assert page.input_value("[name=algorithm]") == "IMPALA"
    assert len({url for url, _ in views}) == len(steps)
    assert view_of(visit(page.url, width)) == views[-1][1]
    for view in reversed(views[:-1]):
        page.go_back()
        assert (page.url, view_of(page)) == view
    page.go_forward()
    page.reload()
    assert (page.url, view_of(page)) == views[1]


def test_a_copied_link_keeps_the_choice_and_goes_to_its_section(visit, address):
    link = visit(address + "#algorithm=IMPALA").locator("nav :text('Runs')")
    link.hover()
    page = visit(link.evaluate("link => link.href"))
    assert page.input_value("[name=algorithm]") == "IMPALA"
    assert is_on_screen(page.locator("#runs h2"))


@pytest.mark.parametrize("old", ["#cases", "#text=CRASH&suite=models&differs"])
def test_the_links_of_earlier_releases_still_lead_to_the_cases(visit, address, old):
    assert is_on_screen(visit(address + old).locator("[name=text]"))


def test_an_address_with_unknown_values_shows_the_whole_page(visit, address):
    page = visit(address + "#algorithm=__proto__&observation=x&suite=x&case=x&cell=x&open=x")
    assert view_of(page) == view_of(visit(address))


def test_nothing_is_wider_than_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.select_option("[name=algorithm]", "IMPALA")
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    newest = page.locator(".fault:visible .strip i:last-child").first.bounding_box()
    assert newest["width"] > 8
    assert newest["x"] + newest["width"] <= 360
