"""With Discrete actions, SAC's actor climbs only the first critic (cell ray26)."""

from ray.rllib.algorithms.sac import SACConfig

algorithm = SACConfig().environment("CartPole-v1").framework("torch").build()
policy = algorithm.get_policy()
batch = policy._lazy_tensor_dict(algorithm.workers.local_worker().sample())
for name in ("twin_q_net", "q_net"):
    before = policy._loss(policy, policy.model, policy.dist_class, batch)[0]
    getattr(policy.model, name)._logits._model[0].bias.data -= 100
    after = policy._loss(policy, policy.model, policy.dist_class, batch)[0]
    print(f"lowering {name} by 100 raises the actor's loss by {after - before:.0f}")
