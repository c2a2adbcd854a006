""" "Identical" is never said of runs that differ, or of runs that could not have shown it."""

import subprocess
import sys

import pytest

from rlconform.api import InputError, check_reproducible

#: Gives 1 in the first run, 2 in the second, and so on, in a way that no pin reaches.
NUMBER = "int(sys.argv[1].partition('-')[2])"
slow = pytest.mark.slow


def first_difference(command):
    """Stops the search once it has said where the runs differ."""
    words = [sys.executable, "-m", "rlconform", "repro", "--", *command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        line = next((line for line in run.stderr if line.startswith("first difference")), "")
        run.terminate()
        printed = run.communicate(timeout=120)[0]
    assert line.removeprefix("first difference: ") in printed
    assert "Stopped by SIGTERM" in printed
    return line


@pytest.mark.parametrize(
    "children",
    ["[range(5 + n)]", "[range(9 - n)]", "[range(5)] * n", "[range(5)] * (3 - n)"],
    ids=["longer", "shorter", "one more", "one fewer"],
)
def test_every_process_must_do_as_much(program, children):
    command = program(f"""
        import multiprocessing, sys, walk
        n = {NUMBER}
        for numbers in {children}:
            multiprocessing.get_context("fork").Process(target=walk.play, args=numbers).start()
    """)
    assert "which one run lacks" in first_difference([*command, "{run}"])


def test_a_child_that_differs_from_its_first_record_is_seen_with_steps(program, confirmed):
    program("""
        import random, walk
        env, noise = walk.Walk(), random.Random()
        while True: env.step(noise.random())
    """)
    launcher = "import subprocess, sys; subprocess.run([sys.executable, 'train.py'])"
    found = check_reproducible([sys.executable, "-c", launcher], steps=20)
    assert confirmed(found) == [("private-generator", 2)]


def test_a_pool_may_share_out_its_tasks_in_any_way(program, assert_reproducible):
    command = program("""
        import multiprocessing, os, time, walk
        def task(number):
            time.sleep(os.urandom(1)[0] / 5000)
            walk.play(*range(number % 4 + 1))
        with multiprocessing.get_context("fork").Pool(3) as pool:
            pool.map(task, range(12), 1)
    """)
    assert "30 environment steps" in assert_reproducible(command, runs=3).message


@pytest.mark.parametrize(
    ("end", "message"),
    [
        ("raise RuntimeError('out of data')", r"(?s)train.py\", line 4.*RuntimeError: out of data"),
        ("raise EOFError('short file')", "short file"),
        ("sys.exit(3)", "status 3"),
        ("os.abort()", "signal 6"),
    ],
)
def test_a_child_that_crashes_is_no_evidence(program, end, message):
    command = program(f"""
        import multiprocessing, os, sys, walk
        def train():
            walk.play(1, 2, 3)
            {end}
        multiprocessing.get_context("fork").Process(target=train).start()
    """)
    with pytest.raises(InputError, match=message):
        check_reproducible(command)


@pytest.mark.parametrize(("end", "message"), [("1 / 0", "ZeroDivision"), ("os.abort()", "died")])
def test_a_crash_that_a_pipe_hides_is_no_evidence(program, end, message):
    program(f"import os, tiny; tiny.step(); {end}")
    with pytest.raises(InputError, match=message):
        check_reproducible(["sh", "-c", f'"{sys.executable}" train.py | cat'])


def test_a_helper_may_fail_and_a_worker_may_be_killed(program, assert_reproducible):
    assert_reproducible(
        program("""
        import multiprocessing, subprocess, sys, time, walk
        subprocess.run([sys.executable, "-c", "import no_such_module"])
        done = multiprocessing.Event()
        def work():
            walk.play(1, 2), done.set(), time.sleep(600)
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start(), done.wait(), worker.kill(), worker.join()
        """)
    )


def test_a_child_with_its_own_variables_is_traced(program):
    command = program(f"""
        import subprocess, sys, walk
        walk.play(1)
        subprocess.run([sys.executable, "-c", f"import walk; walk.play({{{NUMBER}}})"], env={{}})
    """)
    assert "of a worker" in first_difference([*command, "{run}"])


UNTOUCHED = {
    "a buffer": ("tiny.net.register_buffer('mean', torch.zeros(2))", "tiny.net.mean += n", "mean"),
    "a target network": ("target = copy.deepcopy(tiny.net)", "target.bias.data += n", "bias"),
    "the last step": ("own = torch.nn.Linear(1, 1)", "own.bias.data += n * (step == 39)", "bias"),
    "a large weight": ("own = torch.nn.Linear(300, 300)", "own.weight.data[7, 9] += n", "weight"),
}


@pytest.mark.parametrize(
    "what", [pytest.param(w, marks=[slow] * (w != "the last step")) for w in UNTOUCHED]
)
def test_what_no_optimizer_touches_is_compared(program, what):
    make, change, name = UNTOUCHED[what]
    command = program(f"""
        import copy, sys, torch, tiny
        def main(n):
            {make}
            for step in range(40):
                tiny.step()
                {change}
        main({NUMBER})
    """)
    assert f'.{name}"' in first_difference([*command, "{run}"])


@slow
def test_a_late_difference_is_found_at_its_step_after_the_weights_have_moved(program):
    command = program(f"""
        import sys, tiny
        for step in range(1, 400):
            if step == 300:
                tiny.net.weight.data = tiny.net.weight.data.clone()
            tiny.step({NUMBER} if step == 333 else 1)
    """)
    assert 'optimizer step 333, "net.weight"' in first_difference([*command, "{run}"])


@slow
def test_a_network_thrown_away_before_the_seed_is_no_difference(program, assert_reproducible):
    command = program("""
        import torch
        size = torch.nn.Linear(4, 2)(torch.zeros(4)).shape
        import tiny
        tiny.step()
    """)
    assert "every torch module's weights and buffers" in str(assert_reproducible(command))


@pytest.mark.parametrize(("seed", "causes"), [("1", []), ("None", [("environment", 3)])])
def test_a_numpy_learner_on_a_native_vector_environment(program, confirmed, seed, causes):
    command = program(f"""
        import gymnasium
        envs = gymnasium.make_vec("CartPole-v1", 3, vectorization_mode="vector_entry_point")
        observations, _ = envs.reset(seed={seed})
        for _ in range(20):
            observations, *_ = envs.step((observations[:, 2] > 0).astype(int))
    """)
    found = check_reproducible(command)
    assert (found.identical, confirmed(found)) == (not causes, causes)
    assert found.compared == ["20 environment steps"] * (not causes)


def test_steps_stops_a_learner_with_no_optimizer(program):
    command = program("import walk\nenv = walk.Walk()\nwhile True: env.step(1)")
    assert "over the first 50 environment steps" in check_reproducible(command, steps=50).message


@pytest.mark.parametrize(
    ("used", "through"), [(0, 6), pytest.param(1, 3, marks=slow)], ids=["evaluation", "training"]
)
def test_the_answer_says_how_far_the_weights_match(program, used, through):
    command = program(f"""
        import gymnasium, tiny
        for _ in range(3): tiny.step()
        env = gymnasium.make("CartPole-v1")
        env.reset()
        position = float(env.step(0)[0][0])
        for _ in range(3): tiny.step(1 + {used} * position)
    """)
    found = check_reproducible(command)
    assert found.first_divergence["environment"] == "CartPoleEnv, made at train.py:3"
    assert found.first_divergence["weights_match_through"] == through
    assert found.message.startswith("All weights match") == (not used)


@pytest.mark.parametrize("text", ["done", "torch 2.13.0, seed 12345, lr 0.001, 20 steps"])
def test_too_little_output_is_no_evidence(text):
    with pytest.raises(InputError, match="too little"):
        check_reproducible(["echo", text])


def test_the_first_line_that_differs_is_shown():
    found = check_reproducible(["sh", "-c", "echo start; echo loss ${0#run-}.5", "{run}"])
    assert found.first_divergence["text"].endswith("line 2: 'loss 1.5' against 'loss 2.5'")


@pytest.mark.parametrize(("compare", "identical"), [(["out"], True), (["out", "-"], False)])
def test_a_compared_file_leaves_the_printed_output_out(tmp_path, compare, identical):
    found = check_reproducible(["sh", "-c", "echo $$; echo 7 > out"], compare=compare)
    assert found.identical == identical
    assert (tmp_path / "out").read_text() == "7\n"


def names_ordered_alike():
    """Two names whose set has one order under the hash seeds 1 to 4."""
    pairs = [(f"a{n}", f"b{n}") for n in range(200)]
    orders = [
        subprocess.check_output(
            [sys.executable, "-c", f"for pair in {pairs}: print(*set(pair), *set(pair[::-1]))"],
            env={"PYTHONHASHSEED": str(seed)},
        ).splitlines()
        for seed in range(1, 5)
    ]
    return next(pair for pair, *seen in zip(pairs, *orders, strict=True) if len(set(seen)) == 1)


@pytest.mark.parametrize(
    "names",
    [
        "list({{{!r}, {!r}}})",
        pytest.param("list(set([{!r}, {!r}]))", marks=pytest.mark.slow),
        pytest.param("library.order(agents=[{!r}, {!r}])", marks=pytest.mark.slow),
    ],
    ids=["a set", "a list that becomes one", "agents in a library"],
)
def test_two_names_are_seen_in_both_orders(program, tmp_path, names):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/library.py").write_text("order = lambda agents: list(set(agents))")
    command = program(f"""
        import sys; sys.path.append("site-packages")
        import library, walk
        names = {names.format(*names_ordered_alike())}
        walk.play(*(ord(name[0]) for name in names))
    """)
    found = check_reproducible(command)
    assert [cause.kind for cause in found.causes if cause.confirmed] == ["hash-order"]


def test_names_whose_order_is_not_used_cost_no_further_run(program):
    command = program(f"""
        import walk
        walk.play(*(len(name) for name in sorted({set(names_ordered_alike())})))
    """)
    found = check_reproducible(command)
    assert (found.verdict, found.runs) == ("identical", 2)
