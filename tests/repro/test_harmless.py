"""The tracer leaves no mark on what a program saves, and breaks nothing that runs without it."""

import subprocess
import sys

import pytest

from rlconform.api import check_reproducible

PICKLES = """
    import cloudpickle, datetime, gymnasium, os, sys, time, numpy as np, torch, tiny

    class Still(gymnasium.Env):
        def reset(self, **options):
            return 0, {}

        def step(self, action):
            return action, 0.0, False, False, {}

    class Own(tiny.Plain):
        def step(self):
            pass

    env = Still()
    env.step(np.random.default_rng().random())
    functions = [time.time, os.getpid, np.random.seed, np.random.default_rng, torch.empty]
    things = [env, env.step, Own(tiny.net.parameters()), datetime.datetime(2000, 1, 1), functions]
    with open(sys.argv[1], "wb") as file:
        cloudpickle.dump([*things, datetime.datetime], file)
    tiny.step()
"""
LOADS = """
import pickle, sys
for name in sys.argv[1:]:
    env, step, *_ = pickle.load(open(name, "rb"))
    assert env.step(3)[0] == step(3)[0] == 3
"""


@pytest.mark.slow
def test_pickles_load_without_rlconform(program, tmp_path):
    found = check_reproducible([*program(PICKLES), "{run}.pkl"])
    saved = sorted(tmp_path.glob("*.pkl"))
    assert len(saved) == found.runs > 2
    assert not any(b"rlconform" in file.read_bytes() for file in saved)
    subprocess.run([sys.executable, "-c", LOADS, *saved], check=True)


def test_an_environment_keeps_its_signature_and_its_errors(program, assert_reproducible):
    assert_reproducible(
        program("""
        import copy, inspect, pytest, walk

        class Sized(walk.Walk):
            def __init__(self, size, *, wind=0):
                pass

        assert list(inspect.signature(Sized).parameters) == ["size", "wind"]
        assert list(inspect.signature(Sized(1).step).parameters) == ["action"]
        with pytest.raises(TypeError):
            walk.Walk(render_mode="human")
        copy.deepcopy(Sized(1)).step(1)
        """)
    )


USES = {
    "unusual tensors": """
        odd = torch.nn.ModuleList([torch.nn.Linear(2, 2, device="meta"), torch.nn.LazyLinear(2)])
        odd.register_buffer("freed", torch.ones(9000)[8:])
        odd.freed.untyped_storage().resize_(0)
        odd.register_buffer("sparse", torch.eye(3).to_sparse_csr())
        odd.register_buffer("small", torch.ones(3, dtype=torch.bfloat16).expand(2, 3))
        odd.register_buffer("growing", torch.ones(1))
        def through(x):
            odd.growing.resize_(len(odd.growing) * 8).zero_()
            return torch.vmap(torch.nn.Tanh())(x)
    """,
    "torch.compile": """
        import walk
        layer, env = torch.nn.Tanh(), walk.Walk()
        @torch.compile(fullgraph=True, backend="eager")
        def through(x):
            return torch.empty_like(x).copy_(layer(env.step(x)[0])) + torch.empty(4).zero_()
    """,
    "a compiled module and optimizer": """
        through = torch.compile(torch.nn.Tanh(), fullgraph=True, backend="eager")
        tiny.optimizer = torch.optim.Adam(tiny.net.parameters())
        tiny.optimizer.step = torch.compile(tiny.optimizer.step, backend="eager")
    """,
    "TorchScript": """
        @torch.jit.script
        def through(x):
            return x + torch.empty(4).zero_()
        scripted = torch.jit.script(torch.nn.BatchNorm1d(4))
    """,
}


@pytest.mark.parametrize(
    "use", [pytest.param(u, marks=[pytest.mark.slow] * (u != "unusual tensors")) for u in USES]
)
def test_experiments_run_what_runs_without_them(program, confirmed, use):
    command = program(f"""
        import random, torch, tiny
        noise = random.Random()
        {USES[use]}
        for _ in range(3):
            tiny.step(noise.random(), through)
    """)
    found = check_reproducible(command)
    assert confirmed(found) == [("private-generator", 2)], str(found)
