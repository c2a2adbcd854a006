"""Updates the target of APPO's policy from a second thread, just after an update is recorded.

Prints whether the target is as recorded when the loss runs, and whether it is updated afterwards.
"""

import json
import threading

import gymnasium
import torch
from ray.rllib.algorithms.appo import APPOConfig
from ray.rllib.algorithms.appo.appo_torch_policy import APPOTorchPolicy

from rlconform.probe.rllib.exact.policies import PolicyParts

config = APPOConfig().api_stack(
    enable_rl_module_and_learner=False, enable_env_runner_and_connector_v2=False
)
actions = gymnasium.spaces.Discrete(2)
policy = APPOTorchPolicy(gymnasium.spaces.Box(-1, 1, (4,)), actions, config.to_dict())
parts = PolicyParts(policy, config.to_dict(), actions)
trained, target = (next(model.parameters()) for model in parts.modules)
trained.data += 1
updater = threading.Thread(target=lambda: policy.update_target())
recorded, kept = target.clone(), []


def begin(batch):
    updater.start()
    updater.join(0.5)
    return True


policy.loss = lambda *_: kept.append(torch.equal(target, recorded)) or trained.sum()
parts.watch(begin)
policy._multi_gpu_parallel_grad_calc([{}])
updater.join()
print(json.dumps({"kept": kept, "updated": torch.equal(target, trained)}))
