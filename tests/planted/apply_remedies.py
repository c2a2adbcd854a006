"""Uses apply_remedies as a team would. It prints what it finds as JSON."""

import importlib.metadata
import json
import subprocess
import sys
import tempfile
import warnings
from unittest.mock import patch

from ray import cloudpickle
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.ppo.torch.ppo_torch_learner import PPOTorchLearner
from ray.rllib.callbacks.callbacks import RLlibCallback

from rlconform.remedies import apply_remedies, keep_learner_state
from rlconform.remedies.guard import applied_to

ALONE = """
import sys
sys.modules["rlconform"] = None
from ray.rllib.core.rl_module import RLModule
RLModule.from_checkpoint(sys.argv[1] + "/learner_group/learner/rl_module/default_policy")
"""


def small(config):
    return config.environment("CartPole-v1").env_runners(num_env_runners=0)


def error_of(action):
    try:
        action()
    except ValueError as error:
        return str(error)
    return ""


def on_version(version):
    """Only the number is changed, since no other Ray can be installed beside this one."""
    with patch.object(importlib.metadata, "version", lambda _: version):
        return sorted(applied_to(apply_remedies(small(PPOConfig()))))


found = {"2.49.2": on_version("2.49.2"), "2.30.0": on_version("2.30.0")}
with warnings.catch_warnings(record=True) as warned:
    warnings.simplefilter("always")
    found["3.0.0"] = on_version("3.0.0")
found["warnings"] = [str(warning.message) for warning in warned]

config = apply_remedies(small(PPOConfig()).training(train_batch_size=128, num_epochs=1))
learner, found["applied"] = config.learner_class, sorted(applied_to(config))
found["twice"] = apply_remedies(config).learner_class is learner
sent = cloudpickle.loads(cloudpickle.dumps(config))
found["callbacks"] = error_of(lambda: sent.callbacks(RLlibCallback))
single = keep_learner_state(small(PPOConfig()))
found["learner"] = error_of(lambda: single.learners(learner_class=PPOTorchLearner))
found["extended"] = error_of(lambda: sent.callbacks(type("Own", (sent.callbacks_class,), {})))
found["late"] = error_of(apply_remedies(small(DQNConfig())).training(n_step=3).build_algo)

algorithm, folder = config.build_algo(), tempfile.mkdtemp()
algorithm.train()
algorithm.save_to_path(folder)
found["iteration"] = Algorithm.from_checkpoint(folder).train()["training_iteration"]
found["alone"] = subprocess.run([sys.executable, "-c", ALONE, folder]).returncode
print(json.dumps(found))
