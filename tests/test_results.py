"""The result file, `report` and the search behind `bisect`."""

import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlconform.core.errors import InputError
from rlconform.core.verdict import Verdict
from rlconform.results.bisection import bisect
from rlconform.results.file import CaseResult, Results, read_results
from rlconform.results.ratios import Speed

HOSTILE = '</script><img src=x onerror="document.title=1"> | [a](b) `c`'


def case(name, verdict, found=None, message="It is so.", **more):
    return CaseResult(name, Verdict(verdict), Verdict(found or verdict), message, **more)


@pytest.fixture
def write(tmp_path):
    def to_file(cell, *cases, ray="2.61.0", complete=True):
        results = Results(cell, {"ray": ray}, "Linux", "", complete, cases={c.id: c for c in cases})
        results.write(tmp_path / f"{cell}.json")
        return tmp_path / f"{cell}.json"

    return to_file


def timed(ratio, hardware="one"):
    speed = Speed(ratio, ratio / 1.01, ratio * 1.01, 1, 1, 1, 1, 6, hardware)
    return case("benchmarks/f::forward", "pass", observed={"speed": vars(speed)})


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


@pytest.fixture
def report(cli, write, tmp_path):
    steady = case("events/f::steady", "pass")
    broken = case(
        "models/f::cnn", "crash", message=HOSTILE, cause="why", fix="how", command="again"
    )
    write("new", steady, broken, case("models/f::added", "pass"), timed(3.0, hardware=HOSTILE))
    write("old", steady, case("models/f::cnn", "pass"), timed(1.5), ray="2.6.3")
    assert cli("report", tmp_path, "-o", tmp_path / "out", "--expect", "old,lost")[0] == 0
    return tmp_path / "out"


def test_markdown_keeps_text_as_text(report):
    text = (report / "summary.md").read_text()
    assert text.index("| old | green") < text.index("| new | red") < text.index("| lost | missing")
    assert r"\</script\>\<img src=x" in text
    assert r"\| \[a\]\(b\) \`c\`" in text


def test_the_page_in_a_browser(report):
    from playwright.sync_api import sync_playwright

    chromium = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    )
    if not chromium:
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("Chromium is not installed")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((report / "index.html").as_uri())

        def shown():
            return page.locator("tbody tr:visible th").all_inner_texts()

        assert shown() == ["forward", "steady", "added", "cnn"]
        page.click("#chart summary")
        old, new = (dot.bounding_box()["x"] for dot in page.locator("#chart circle").all())
        assert old < new
        assert page.locator("tbody tr").nth(2).locator("td").all_inner_texts() == [
            "missing",
            "pass",
            "missing",
        ]
        page.select_option("select", "models")
        assert shown() == ["added", "cnn"]
        assert page.locator("#chart circle:visible").count() == 0
        page.check("[name=differs]")
        assert shown() == ["cnn"]
        page.fill("[name=text]", "nothing like it")
        assert shown() == []
        page.fill("[name=text]", "CRASH")
        page.click("td.crash button")
        assert page.locator("dd").all_inner_texts() == [HOSTILE, "why", "how", "again"]
        assert page.locator("img").count() == 0
        assert requests == [page.url]


@given(
    st.integers(2, 40).flatmap(lambda n: st.tuples(st.just(n), st.integers(1, n - 1))),
    st.sets(st.integers(1, 38)),
)
def test_bisect_brackets_the_change(sizes, broken):
    count, change = sizes
    broken -= {count - 1}
    asked = []

    def verdict(release):
        asked.append(release)
        return None if release in broken else "new" if release >= change else "old"

    found = bisect(range(count), verdict)
    assert found.last_same < change <= found.first_different
    assert set(found.untested) <= broken
    assert len(set(asked) - broken) <= 2 + count.bit_length()


def test_bisect_refuses_ends_that_agree():
    with pytest.raises(InputError, match="same verdict"):
        bisect([1, 2, 3], lambda release: "pass")
