"""Training scripts with a planted cause, each with its repaired twin.

A row replaces one slot of the script. The line to blame ends in `# here`.
"""

SCRIPT = """\
import concurrent.futures, datetime, glob, multiprocessing, os, pathlib, queue, random, secrets
import subprocess, sys, tempfile, threading, time, uuid

import gymnasium as gym
import numpy as np
import torch

DATA = os.path.join(os.path.dirname(__file__), "data")
run_id, started = uuid.uuid4().hex, time.time()
scratch, spare = tempfile.mktemp(), np.random.default_rng()
{early}
{seed_python}
{seed_numpy}
{seed_torch}
{rng}
{actor}
{extra}
env = gym.make("CartPole-v1")
{reset}
{seed_space}
memory, scale = [], 1.0
{scale}
for step in range(60):
    {act}
    observation, reward, ended, cut, _ = env.step(action)
    memory.append(observation)
    if ended or cut:
        observation, _ = env.reset()
    {noise}
    {sample}
    {repeat}
        actor.zero_grad()
        (scale * (actor(torch.tensor(batch)) - noise).square().mean()).backward()
        optimizer.step()
print(run_id, os.getpid(), time.time() - started)
"""
_ACTOR = (
    "actor = torch.nn.Sequential(torch.nn.Linear(4, 16), torch.nn.Tanh(), torch.nn.Linear(16, 2))"
)
_OPTIMIZER = "optimizer = Plain(actor.parameters())"
#: torch's own optimizers import its compiler, which would double the time of every script.
PLAIN = """\
class Plain(torch.optim.Optimizer):
    def __init__(self, parameters):
        super().__init__(parameters, {})

    def add_param_group(self, group):
        self.param_groups.append(group)

    def step(self):
        for weight in self.param_groups[0]["params"]:
            weight.data -= 0.01 * weight.grad
"""
SOUND = {
    "early": "",
    "seed_python": "random.seed(1)",
    "seed_numpy": "np.random.seed(1)",
    "seed_torch": "torch.manual_seed(1)",
    "rng": "rng = np.random.default_rng(1)",
    "actor": _ACTOR,
    "extra": "",
    "reset": "observation, _ = env.reset(seed=1)",
    "seed_space": "env.action_space.seed(1)",
    "scale": "",
    "act": "action = env.action_space.sample()",
    "noise": "noise = random.random() + np.random.rand()",
    "sample": "batch = np.array(memory)[rng.integers(len(memory), size=8)]",
    "repeat": "for _ in range(1):",
}


def here(slot):
    return SOUND[slot] + "  # here"


_WEIGHT = "scale = 1 + sum(i * len(str(name)) for i, name in enumerate(names)) / 1000"
_THREADS = """\
parts = []
def work(number):
    time.sleep(0.01)
    for _ in range(30):
        parts.append(number)
        time.sleep(0)
"""
_CHILD = """\
child = "import numpy as np; print(np.random.default_rng({}).random())"
scale += float(subprocess.check_output([sys.executable, "-c", child]))
"""

#: name -> (the kinds to confirm, the faulty slots, the repaired slots)
CORPUS = {
    "python never seeded": (["global-generator"], {"seed_python": "", "noise": here("noise")}, {}),
    "numpy never seeded": (["global-generator"], {"seed_numpy": "", "noise": here("noise")}, {}),
    "torch never seeded": (["global-generator"], {"seed_torch": "", "actor": here("actor")}, {}),
    "network before the seed": (["seeded-late"], {"early": here("actor"), "actor": ""}, {}),
    "numpy draw before the seed": (
        ["seeded-late"],
        {"early": "offset = np.random.normal()  # here", "scale": "scale += offset / 10"},
        {"extra": "offset = np.random.normal()", "scale": "scale += offset / 10"},
    ),
    "default_rng": (["private-generator"], {"rng": "rng = np.random.default_rng()  # here"}, {}),
    "RandomState": (
        ["private-generator"],
        {"scale": "scale += np.random.RandomState().rand()  # here"},
        {"scale": "scale += np.random.RandomState(1).rand()"},
    ),
    "random.Random": (
        ["private-generator"],
        {"extra": "own = random.Random()  # here", "noise": "noise = own.random()"},
        {"extra": "own = random.Random(1)", "noise": "noise = own.random()"},
    ),
    "a generator in a child process": (
        ["private-generator"],
        {"scale": _CHILD.format("")},
        {"scale": _CHILD.format(1)},
    ),
    "environment": (["environment"], {"reset": "observation, _ = env.reset()  # here"}, {}),
    "action space": (["space"], {"seed_space": "", "act": here("act")}, {}),
    "time as the seed": (
        ["clock"],
        {"seed_torch": "torch.manual_seed(int(time.time()))  # here"},
        {},
    ),
    "datetime as the seed": (
        ["clock"],
        {"seed_python": "random.seed(datetime.datetime.now().microsecond)  # here"},
        {},
    ),
    "a duration as the reward": (
        ["clock"],
        {"noise": "noise = time.perf_counter() % 1  # here"},
        {"noise": "noise = step / 60"},
    ),
    "process ID": (["process-id"], {"seed_numpy": "np.random.seed(os.getpid())  # here"}, {}),
    "urandom": (
        ["os-entropy"],
        {"seed_torch": "torch.manual_seed(int.from_bytes(os.urandom(4), 'big'))  # here"},
        {},
    ),
    "secrets": (
        ["os-entropy"],
        {"rng": "rng = np.random.default_rng(secrets.randbits(32))  # here"},
        {},
    ),
    "seed of None": (["os-entropy"], {"seed_numpy": "np.random.seed(None)  # here"}, {}),
    "a set of names": (
        ["hash-order"],
        {"scale": f"names = list({{'x' * n for n in range(12)}})  # here\n{_WEIGHT}"},
        {"scale": f"names = sorted({{'x' * n for n in range(12)}})\n{_WEIGHT}"},
    ),
    "hash of a name": (
        ["hash-order"],
        {"seed_numpy": "np.random.seed(hash('run') % 2**31)  # here"},
        {},
    ),
    "listdir": (
        ["listing-order"],
        {"scale": f"names = os.listdir(DATA)  # here\n{_WEIGHT}"},
        {"scale": f"names = sorted(os.listdir(DATA))\n{_WEIGHT}"},
    ),
    "glob": (
        ["listing-order"],
        {"scale": f"names = list(pathlib.Path(DATA).glob('*'))  # here\n{_WEIGHT}"},
        {"scale": f"names = sorted(pathlib.Path(DATA).glob('*'))\n{_WEIGHT}"},
    ),
    "updates until a deadline": (
        ["clock-bound"],
        {"repeat": "until = time.monotonic() + 0.004\n    while time.monotonic() < until:  # here"},
        {},
    ),
    "threads": (
        ["threads"],
        {
            "scale": _THREADS
            + "threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]\n"
            "for thread in threads: thread.start()  # here\n"
            "for thread in threads: thread.join()\n"
            "scale += sum(i * part for i, part in enumerate(parts)) / 1e5"
        },
        {"scale": _THREADS + "work(1)\nscale += sum(parts) / 1e5"},
    ),
    "a thread pool": (
        ["threads"],
        {
            "scale": _THREADS + "with concurrent.futures.ThreadPoolExecutor(4) as pool:\n"
            "    list(pool.map(work, range(4)))  # here\n"
            "scale += sum(i * part for i, part in enumerate(parts)) / 1e5"
        },
        {
            "scale": "with concurrent.futures.ThreadPoolExecutor(4) as pool:\n"
            "    scale += sum(pool.map(abs, range(4)))"
        },
    ),
    "torch.empty": (
        ["uninitialised-memory"],
        {
            "extra": "blank = torch.empty(16, 4)  # here\n"
            "actor[0].weight = torch.nn.Parameter(blank.nan_to_num().clamp(-1, 1))"
        },
        {"extra": "actor[0].weight = torch.nn.Parameter(torch.zeros(16, 4))"},
    ),
    "three causes": (
        ["private-generator", "environment", "process-id"],
        {
            "rng": "rng = np.random.default_rng()  # here",
            "reset": "observation, _ = env.reset()  # here",
            "seed_python": "random.seed(os.getpid())  # here",
        },
        {},
    ),
}


def write_script(folder, slots):
    """The script's path, and the numbers of its lines that are to blame."""
    (folder / "data").mkdir(exist_ok=True)
    for length in range(1, 8):
        (folder / "data" / ("x" * length)).touch()
    slots = SOUND | slots
    text = SCRIPT.format_map(slots | {"extra": f"{slots['extra']}\n{PLAIN}{_OPTIMIZER}"})
    (folder / "train.py").write_text(text)
    blamed = [n for n, line in enumerate(text.splitlines(), 1) if line.endswith("# here")]
    return folder / "train.py", blamed
