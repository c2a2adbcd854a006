"""Real Tune experiments under the folder given: finished, failed, retried, running, restored.

`running.json` gets what `rlconform events` said of an experiment while Tune was running it.
"""

import importlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

os.environ.update(TUNE_GLOBAL_CHECKPOINT_S="0.3", RAY_enable_worker_prestart="0")
ray, tune = map(importlib.import_module, ("ray", "ray.tune"))
ROOT = Path(sys.argv[1])


class Counter(tune.Trainable):
    def setup(self, config):
        if config["fate"] == "setup":
            raise ValueError("no such environment")

    def step(self):
        fate, number = self.config["fate"], self.iteration + 1
        flag = ROOT / f"{fate}.failed"
        if number == 6 and (
            fate == "crash" or (fate in ("retry", "restore") and not flag.exists())
        ):
            flag.touch()
            raise RuntimeError("the simulator went away")
        result = {"reward": number + np.random.rand(), "late": np.nan if number < 3 else 1.0}
        if fate == "types":
            result |= {"half": np.float16(0.5), "boxed": np.array(0.5), "listed": [0.5, number]}
            result |= {"diverged": np.float32(1 if number < 3 else "nan")}
        if fate == "long":
            time.sleep(0.02)
            result |= {f"metric_{index}": number / 7 for index in range(40)}
            result["done"] = (ROOT / "running.json").exists()
        return result

    def save_checkpoint(self, folder):
        return {"nothing": 0}

    def load_checkpoint(self, state):
        pass


class Onlooker(tune.Callback):
    """Tune waits for a callback, so the command sees the last copy that Tune made."""

    def __init__(self):
        self.answers = []

    def on_trial_result(self, iteration, trials, trial, result, **_):
        if result["training_iteration"] % 40 == 0:
            command = [sys.executable, "-m", "rlconform", "events", ROOT / "running", "--json"]
            self.answers.append(json.loads(subprocess.run(command, capture_output=True).stdout))
        if len(self.answers) == 4:
            (ROOT / "running.json").write_text(json.dumps(self.answers))


def run(name, fates, iterations=8, retries=0, callbacks=None):
    config = tune.RunConfig(
        name=name,
        storage_path=str(ROOT),
        stop={"training_iteration": iterations},
        checkpoint_config=tune.CheckpointConfig(checkpoint_frequency=0 if callbacks else 3),
        failure_config=tune.FailureConfig(max_failures=retries),
        callbacks=callbacks,
        verbose=0,
    )
    names = tune.TuneConfig(trial_dirname_creator=lambda trial: trial.config["fate"])
    space = {"fate": tune.grid_search(fates)}
    tune.Tuner(Counter, param_space=space, run_config=config, tune_config=names).fit()


ray.init(num_cpus=2, include_dashboard=False, object_store_memory=100_000_000)
run("mixed", ["finish", "setup", "crash", "types"])
run("retried", ["retry"], retries=1)
run("restored", ["restore"])
tune.Tuner.restore(str(ROOT / "restored"), Counter, resume_errored=True).fit()
run("running", ["long"], iterations=1000, callbacks=[Onlooker()])
