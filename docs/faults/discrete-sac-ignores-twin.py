"""With Discrete actions, SAC's actor climbs only the first critic (cell ray26)."""

from ray.rllib.algorithms.sac import SACConfig
from ray.rllib.algorithms.sac.sac_torch_policy import actor_critic_loss

algorithm = SACConfig().environment("CartPole-v1").framework("torch").build()
policy = algorithm.get_policy()
batch = policy._lazy_tensor_dict(algorithm.workers.local_worker().sample()["default_policy"])
for name in ("twin_q_net", "q_net"):
    before = actor_critic_loss(policy, policy.model, None, batch)[0]
    getattr(policy.model, name)._logits._model[0].bias.data -= 100
    after = actor_critic_loss(policy, policy.model, None, batch)[0]
    print(f"lowering {name} by 100 raises the actor's loss by {after - before:.0f}")
