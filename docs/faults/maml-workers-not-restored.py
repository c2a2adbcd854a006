"""A restore leaves MAML's workers untrained (cell ray15-tf)."""

import ray
from ray.rllib.agents.maml import MAMLTrainer

ray.init(num_cpus=8, include_dashboard=False)
config = {
    "env": "Pendulum-v0",
    "framework": "tf",
    "use_meta_env": False,
    "num_workers": 1,
    "rollout_fragment_length": 200,
    "maml_optimizer_steps": 1,
}


def first_weight(worker):
    return next(iter(worker.get_policy().get_weights().values())).flat[0]


trained = MAMLTrainer(config={**config, "seed": 1})
trained.train()
restored = MAMLTrainer(config={**config, "seed": 2})
restored.restore(trained.save())
print("these should be equal:", restored.workers.foreach_worker(first_weight))
(remote,) = restored.workers.remote_workers()
ray.get(remote.restore.remote(restored.workers.local_worker().save()))  # what the restore ignores
