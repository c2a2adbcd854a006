"""The page of the real libraries leads to a fix, and the commands that it prints run."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from rlconform.cli import main, model
from rlconform.core.verdict import Verdict
from rlconform.libraries.listing import listed_cases
from rlconform.questions.models.spaces.build import parse_space
from rlconform.results.report.answers import answer_data
from rlconform.results.report.libraries import build_libraries
from rlconform.results.report.markup import Fixes, Span
from rlconform.results.report.remedies import remedy_modules
from rlconform.results.report.table import build_table

DEFAULT = "models/test_model_selection.py::test_default_model"
REFUSED = f"{DEFAULT}[PPO-dict_image_discrete]"
REMEDIED = "models/test_remedies.py::test_remedied_model[PPO-dict_image_discrete-mixed_encoder]"
SPACE = "Dict(cam=Box(0, 1, (84, 84, 3), float32), gear=Discrete(5))"
NOT_REPEATING = "SAC and DQN do not repeat"
#: Runs in the page. It returns the commands that are shown for these choices, or for all.
COMMANDS = """choices => {
  const [algorithm, observation] = document.getElementById("choice").elements, found = new Set();
  const values = select => [...select.options].map(option => option.value);
  choices ??= values(algorithm).flatMap(name => values(observation).map(kind => [name, kind]));
  for (const [name, kind] of choices) {
    location.hash = new URLSearchParams({algorithm: name, observation: kind});
    if (algorithm.value !== name) throw new Error("the page has not followed the address");
    const shown = "#unexpected, #answer, .library:not([hidden]) .fault:not([hidden])";
    for (const one of document.querySelectorAll(`:is(${shown}) code`)) found.add(one.textContent);
  }
  return [...found].filter(text => /^(rlconform|pytest|pip|python|tox)( |$)/.test(text));
}"""


def site_of(file):
    assert main(["report", str(file), "-o", str(file.parent)]) == 0
    return (file.parent / "index.html").as_uri()


@pytest.fixture(scope="module")
def address(real_run, real_catalogue, tmp_path_factory):
    """Like a quick run, it has one case for each fault, and few observations."""
    names = ("PPO", "SAC", "DQN", "BC", "SB3_PPO")
    passing = [f"checkpoints/test_checkpoints.py::test_policy_acts_alone[{n}]" for n in names]
    every = sorted(listed_cases(real_run(*passing)), reverse=True)
    showing = [next(filter(entry.covers, every), REFUSED) for entry in real_catalogue.faults]
    results = real_run(*passing, *showing, REFUSED, REMEDIED, f"{DEFAULT}[DQN-dict_image_discrete]")
    crashed = results.cases[f"{DEFAULT}[SB3_PPO-dict_image_vector]"]
    results.cases[crashed.id] = replace(crashed, verdict=Verdict.CRASH, found=Verdict.CRASH)
    results.write(file := tmp_path_factory.mktemp("site") / "default.json")
    return site_of(file)


@pytest.mark.parametrize("width", [1280, 360])
def test_a_refused_observation_leads_to_its_remedy(visit, address, width):
    page = visit(address + "#algorithm=PPO&observation=dict_image_discrete", width)
    answer = page.inner_text("#answer")
    assert "Use ray 2.61.0, with the remedy mixed_encoder." in answer
    assert "PPO refuses this observation on ray 2.61.0. RLModules have default encoders" in answer
    assert remedy_modules()["mixed_encoder"].docstring.splitlines()[0] in answer
    assert page.inner_text("#answer .command") == (
        f"rlconform model --algo PPO --space '{SPACE}' --fix ppo_dict_image_discrete.py"
    )
    page.click("#answer a:has-text('use_mixed_encoder')")
    assert "algorithm=PPO" in page.url
    assert page.locator("#remedies .import:visible").all_inner_texts() == [
        "from rlconform.remedies.mixed_encoder import use_mixed_encoder"
    ]
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert "`" not in page.evaluate(
        "[...document.querySelectorAll('#answer, .title, dd, #remedies p, #remedies summary')]"
        ".filter(one => !one.querySelector('pre')).map(one => one.textContent).join()"
    )


def test_where_no_version_qualifies_the_known_fix_is_given(visit, address):
    page = visit(address + "#algorithm=DQN&observation=dict_image_discrete")
    answer = page.inner_text("#answer")
    assert "No version can be recommended" in answer
    assert "The known remedy is mixed_encoder. No case tried it there." in answer
    assert "--algo DQN" in page.inner_text("#answer .command >> nth=0")
    assert "seed_replay_buffer(config)" in page.inner_text(
        f"#answer li:has-text('{NOT_REPEATING}')"
    )


def test_a_quick_run_charges_an_algorithm_with_its_own_faults_only(visit, address):
    page = visit(address + "#algorithm=PPO&observation=vector")
    text = page.inner_text("#faults")
    assert "Use ray 2.61.0, though no case tried this observation there." in text
    for anothers in (NOT_REPEATING, "The offline algorithms", "With n_step"):
        assert anothers not in text
    ran = int(re.search(r"ran (\d+) cases of PPO\.", text)[1])
    page.fill("[name=text]", "[PPO")
    assert page.inner_text("output").startswith(f"{ran} of ")
    for algorithm, where in (("SAC", "Seen"), ("DQN", "Presumed")):
        page.select_option("[name=algorithm]", algorithm)
        assert (
            page.inner_text(f".fault:has-text('{NOT_REPEATING}') .where") == f"{where} on 2.61.0."
        )


def test_every_remedy_that_a_fix_names_is_linked(real_catalogue):
    fixes = Fixes(real_catalogue.spaces)
    for fix in {entry.fix for entry in real_catalogue.entries}:
        unlinked = [span for span in fixes.marked(fix) if isinstance(span, str)]
        assert not re.search(r"remedies[./]|\w\(config\)", " ".join(unlinked))
    assert fixes.named["vtrace_bootstrap"] == {"keep_bootstrap"}
    assert all(remedy_modules()[name].docstring for name in fixes.named)


@pytest.mark.parametrize(
    ("fix", "linked"),
    [
        ("Use fixtures/remedies/n_step.py.", ["n_step"]),
        ('Add "remedies.restores.keep_replay_buffer" to `functions`.', ["restores"]),
        ("Use `rlconform.remedies.order_agents`, or OneDict.", ["agent_order", "sb3_wrappers"]),
        ("Use ours/remedies/n_step.py, ours.remedies.flatten or remedies.ours, with n_step.", []),
    ],
)
def test_only_our_own_remedies_are_linked(fix, linked):
    spans = Fixes({}).marked(fix)
    assert [span.module for span in spans if isinstance(span, Span) and span.module] == linked


@pytest.mark.parametrize("adapter", ["modules", "policies"])
def test_every_remedy_of_the_suites_is_explained(real_run, adapter):
    results = real_run(*(f"{DEFAULT}[{name}-vector]" for name in ("PPO", "IMPALA", "SB3_PPO")))
    listed = listed_cases(replace(results, adapter=adapter))
    remedied = [case for case in listed if re.search("test_(remedied|flattened)_model", case)]
    assert remedied
    assert [case for case in remedied if not Fixes({}).explained(listed[case])] == []


def test_every_printed_command_is_accepted(visit, address, run_pytest):
    commands = [shlex.split(text) for text in visit(address).evaluate(COMMANDS, None)]
    assert {tuple(words[:2]) for words in commands if words[0] != "pytest"} == {
        ("rlconform", "model"),
        ("pip", "install"),
    }
    model.add_arguments(parser := argparse.ArgumentParser())
    for program, *words in commands:
        if program == "rlconform":
            options = parser.parse_args(words[1:])
            assert options.algo
            assert parse_space(options.space)
        elif program == "pip":
            assert Requirement(words[-1])
    ((_, *words),) = (words for words in commands if words[0] == "pytest")
    assert "1 test collected" in run_pytest(*words, "--collect-only", "-q").stdout


@pytest.mark.parametrize("ray", ["2.6.3", "2.61.0"])
def test_the_command_of_a_fault_that_no_case_showed_is_whole_too(real_run, real_catalogue, ray):
    results = real_run("reproducibility/test_rllib.py::test_same_seed[BC-cpu]")
    results.versions["ray"] = ray
    (library,) = build_libraries(build_table([results]), real_catalogue)
    data = json.dumps(answer_data(library, [], Fixes(real_catalogue.spaces)))
    assert 0 < data.count("rlconform model") == len(re.findall(r"model --algo \w+ --space", data))


@pytest.mark.slow
def test_the_listed_cases_are_those_that_pytest_collects(real_run, run_pytest):
    lines = run_pytest("--collect-only", "-q").stdout.splitlines()
    collected = {line.removeprefix("suites/") for line in lines if "::" in line}
    listed = set(listed_cases(real_run(*collected)))
    exact = {case.partition("[")[0] for case in listed if "test_flattened_model" not in case}
    assert len(exact) > 20
    assert {case for case in listed if case.partition("[")[0] in exact} == {
        case
        for case in collected
        if case.partition("[")[0] in exact and not case.endswith(("-cuda]", "-simulated]"))
    }


@pytest.mark.slow
def test_the_commands_of_a_real_run_work_in_a_shell(visit, tmp_path):
    def shell(command):
        variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env=variables, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    cases = [f"suites/{case}" for case in (REFUSED, REMEDIED, f"{DEFAULT}[SB3_PPO-vector]")]
    status, output = shell(shlex.join(["rlconform", "check", *cases, "--rl-results=run.json"]))
    assert status == 0, output
    page = visit(site_of(tmp_path / "run.json"))
    choices = [
        ["PPO", "dict_image_discrete"],
        ["PPO", "vector"],
        ["SB3_PPO", "tuple_image_discrete"],
    ]
    commands = page.evaluate(COMMANDS, choices)
    page.click("#groups td.unsupported button")
    commands.append(page.inner_text("dialog dd:last-child .command"))
    assert len(commands) > len(choices)
    for command in commands:
        status, output = shell(command)
        if script := command.partition(" --fix ")[2]:  # the model as it is does not hold
            assert (status, (tmp_path / script).exists()) == (1, True), output
        else:
            assert status == 0, output
    imports = page.locator(".import").all_text_contents()
    assert imports
    status, output = shell(shlex.join(["python", "-c", "\n".join(imports)]))
    assert status == 0, output
