"""`rlconform repro` confirms the planted cause, at its line, and nothing else."""

import sys

import pytest

from rlconform.api import check_reproducible


def test_the_cause_is_confirmed(script, fault):
    kinds, slots = fault
    path, lines = script(**slots)
    found = check_reproducible([sys.executable, path])
    assert found.verdict == "diverged"
    confirmed = [cause for cause in found.causes if cause.confirmed]
    assert sorted(cause.kind for cause in confirmed) == sorted(kinds), str(found)
    if lines:
        assert sorted((c.file, c.line) for c in confirmed) == [(str(path), n) for n in lines]


def test_the_repaired_twin_is_identical(script, repair, assert_reproducible):
    assert assert_reproducible([sys.executable, script(**repair)[0]]).warnings == []


def test_the_close_up_names_the_module_and_the_size(script, cli):
    path, _ = script(
        noise="noise = 0", sample="batch = np.float32([observation + spare.random() / 1e3])"
    )
    status, answer, _ = cli("repro", "--json", "--steps", "5", "--", sys.executable, path)
    first = answer["first_divergence"]
    assert (status, first["stage"], first["step"]) == (1, "gradients", 1)
    assert first["tensor"] == "actor.0.weight"
    assert first["detail"]["what"].startswith("input of Linear(in_features=4")
    assert 0 < first["detail"]["largest_difference"] < 1e-3
    assert [(c["kind"], c["line"], c["confirmed"]) for c in answer["causes"]] == [
        ("private-generator", 10, True)
    ]


@pytest.mark.slow
def test_a_cause_beyond_the_suspects_is_not_pinned_on_them(script):
    path, _ = script(
        scale="scale += int.from_bytes(open('/dev/urandom', 'rb').read(3), 'big') / 1e7"
    )
    found = check_reproducible([sys.executable, path])
    assert found.verdict == "diverged"
    assert not any(cause.confirmed for cause in found.causes)
    assert "none is confirmed" in str(found)


WORKERS = """\
def play(index):
    own = gym.make("CartPole-v1")
    own.reset(seed={})
    for _ in range(5):
        own.step(0)
workers = [multiprocessing.get_context("fork").Process(target=play, args=(n,)) for n in range(2)]
[worker.start() for worker in workers], [worker.join() for worker in workers]
"""


@pytest.mark.parametrize(
    ("slots", "kinds"),
    [
        (
            {"scale": WORKERS.format(3), "noise": "np.random.seed(3); noise = 1"},
            ["reseeded-in-loop", "shared-stream"],
        ),
        ({"scale": WORKERS.format("index"), "noise": "np.random.seed(step); noise = 1"}, []),
    ],
)
def test_what_repeats_but_is_wrong_gets_a_warning(script, assert_reproducible, slots, kinds):
    found = assert_reproducible([sys.executable, script(**slots)[0]])
    assert [warning.kind for warning in found.warnings] == kinds


@pytest.mark.slow
def test_a_difference_in_a_worker_alone_is_found(script):
    found = check_reproducible([sys.executable, script(scale=WORKERS.format(None))[0]])
    assert found.first_divergence["text"].startswith("environment reset 1 of a worker")
    assert [cause.kind for cause in found.causes if cause.confirmed] == ["environment"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fixed", "verdict"), [("", "diverged"), ("torch.set_num_threads(1)", "identical")]
)
def test_the_thread_count_can_be_varied(script, fixed, verdict):
    path, _ = script(early=fixed, scale="scale += (torch.randn(4_000_001) / 3).sum().item() / 1e3")
    assert check_reproducible([sys.executable, path], vary_threads=True).verdict == verdict


@pytest.mark.parametrize("training", ["", "import walk; walk.play(1, 2, 3)"])
@pytest.mark.parametrize(
    ("result", "causes"), [("os.getenv('OMP_NUM_THREADS')", ["thread-count"]), ("0.125", [])]
)
def test_the_thread_count_is_varied_for_compared_files_too(program, training, result, causes):
    command = program(f"import os\n{training}\nprint({result}, file=open('out.txt', 'w'))")
    found = check_reproducible(command, vary_threads=True, compare=["out.txt"])
    assert [cause.kind for cause in found.causes] == causes
    assert found.verdict == ("diverged" if causes else "identical")
    assert ("out.txt, line 1" if causes else "The result is the same with 1 and") in str(found)
