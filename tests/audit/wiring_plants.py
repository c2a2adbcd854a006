"""Faults of wiring to plant in the sound scripts, and changes that only look like faults."""

from typing import NamedTuple


class Plant(NamedTuple):
    kind: str
    script: str
    #: Part of the line that the finding should name.
    blamed: str
    edits: list[tuple[str, str]]
    arguments: tuple[str, ...] = ()
    #: Other kinds that the same edit really causes.
    also: tuple[str, ...] = ()


#: A suspicion is followed until the script ends, so these keep the scripts short.
SHORT = {
    "actor_critic": ("--updates", "24"),
    "dqn": ("--steps", "160"),
    "dqn_pixels": ("--steps", "90"),
    "ppo_gaussian": ("--iterations", "3"),
    "ppo_vector": ("--iterations", "3"),
    "reinforce": ("--episodes", "8"),
    "sac": ("--steps", "64"),
    "td3": ("--steps", "125"),
}
_DQN_COPY = "            target_net.load_state_dict(q_net.state_dict())\n"
_DQN_NET = "nn.Linear(4, 64), nn.ReLU(), "
_DQN_ENV = 'env = gym.make("CartPole-v1")'
_REUSES = """
class Reuses(gym.ObservationWrapper):
    def observation(self, observation):
        self.buffer = getattr(self, "buffer", observation)
        self.buffer[:] = observation
        return self.buffer
"""
_PPO_RATIO = "policy = agent.policy(b_obs[rows])\n"
_TD3_TARGETS = "((actor_target, actor), (critic_target, critic))"

FAULTS = {
    "critic left out": Plant(
        "not-optimised", "ppo_vector", "Adam(", [("Adam(agent.", "Adam(agent.actor.")]
    ),
    "log_std left out": Plant(
        "not-optimised", "ppo_gaussian", "Adam(self.pi.", [("Adam(self.pi.", "Adam(self.pi.mean.")]
    ),
    "optimizer of the target": Plant(
        "not-optimised",
        "dqn",
        "Adam(",
        [("Adam(q_net.", "Adam(target_net.")],
        also=("no-gradient",),
    ),
    "no step": Plant(
        "not-optimised", "td3", "actor_optimizer =", [("        actor_optimizer.step()\n", "")]
    ),
    "value detached": Plant(
        "no-gradient",
        "actor_critic",
        "values.detach()",
        [("smooth_l1_loss(values,", "smooth_l1_loss(values.detach(),")],
    ),
    "second critic unused": Plant(
        "no-gradient", "td3", "critic_optimizer.step()", [(" + F.mse_loss(q2, y)", "")]
    ),
    "cleared too late": Plant(
        "no-gradient",
        "reinforce",
        "optimizer.step()",
        [("    loss.backward()\n", "    loss.backward()\n    optimizer.zero_grad()\n")],
    ),
    "never cleared": Plant(
        "gradient-accumulates", "dqn", "optimizer.step()", [("    optimizer.zero_grad()\n", "")]
    ),
    "wrong optimizer cleared": Plant(
        "gradient-accumulates",
        "ppo_gaussian",
        "v_optimizer.step()",
        [("v_optimizer.zero_grad", "pi_optimizer.zero_grad")],
    ),
    "actor's gradient in the critic": Plant(
        "gradient-accumulates",
        "td3",
        "critic_optimizer.step()",
        [
            ("    critic_optimizer.zero_grad()\n", ""),
            ("critic_optimizer.step()\n", "critic_optimizer.step()\n    critic.zero_grad()\n"),
        ],
    ),
    "column of values": Plant(
        "loss-broadcasts", "dqn", "chosen - targets", [("None]).squeeze(1)", "None])")]
    ),
    "column of log-probabilities": Plant(
        "loss-broadcasts", "actor_critic", "log_probs * adv", [(".squeeze(1).log()", ".log()")]
    ),
    "row of rewards": Plant("loss-broadcasts", "td3", "y = r", [("y = r +", "y = r[:, 0] +")]),
    "softmax of dim 0": Plant(
        "softmax-over-batch", "actor_critic", "F.softmax", [("dim=-1), self", "dim=0), self")]
    ),
    "log_softmax of dim 0": Plant(
        "softmax-over-batch",
        "ppo_vector",
        "log_softmax",
        [("logits=self.actor(obs)", "logits=self.actor(obs).log_softmax(0)")],
        also=("log-prob-differs",),
    ),
    "target is an alias": Plant("target-shared", "dqn", "", [("copy.deepcopy(q_net)", "q_net")]),
    "lagging critics are the critics": Plant(
        "target-shared",
        "sac",
        "",
        [
            (
                "        self.lagging.load_state_dict(self.qs.state_dict())",
                "        self.lagging = self.qs",
            )
        ],
    ),
    "shallow copy": Plant(
        "target-shared", "td3", "", [("copy.deepcopy(critic)", "copy.copy(critic)")]
    ),
    "never copied": Plant(
        "target-frozen", "dqn", "target_net(next_states)", [(_DQN_COPY, "            pass\n")]
    ),
    "one target forgotten": Plant(
        "target-frozen", "td3", "", [(_TD3_TARGETS, "[(critic_target, critic)]")]
    ),
    "soft update is not in place": Plant(
        "target-frozen", "dqn_pixels", "", [("old.data.lerp_(", "old = old.data.lerp(")]
    ),
    "target with a gradient": Plant(
        "gradient-into-target",
        "dqn",
        "targets = rewards",
        [("torch.no_grad():\n        best", "torch.enable_grad():\n        best")],
    ),
    "bootstrap with a gradient": Plant(
        "gradient-into-target",
        "ppo_gaussian",
        "goal =",
        [
            (
                'error = (self.v(data["x"]) - data["goal"])',
                'goal = data["r"] + DISCOUNT * self.v(data["x2"])\n'
                '            error = (self.v(data["x"]) - goal)',
            )
        ],
    ),
    "soft backup with a gradient": Plant(
        "gradient-into-target",
        "sac",
        "backup = reward",
        [("no_grad():\n            next_action", "enable_grad():\n            next_action")],
    ),
    "clipped action stored": Plant(
        "log-prob-differs", "ppo_gaussian", "ratio", [('"u": u,', '"u": u.clamp(-1, 1),')]
    ),
    "observation of the next step": Plant(
        "log-prob-differs",
        "ppo_vector",
        "ratio",
        [
            (
                "next_obs = torch.tensor(next_obs)\n",
                "obs[step] = next_obs = torch.tensor(next_obs)\n",
            )
        ],
    ),
    "old policy computed again": Plant(
        "log-prob-differs",
        "ppo_vector",
        "ratio",
        [("- b_logprobs[rows])", "- policy.log_prob(b_actions[rows]).detach())")],
    ),
    "dropout while acting": Plant(
        "acts-in-training-mode", "dqn", "q_net(torch", [(_DQN_NET, _DQN_NET + "nn.Dropout(0.3), ")]
    ),
    "batch statistics while acting": Plant(
        "acts-in-training-mode",
        "ppo_vector",
        "self.actor(obs)",
        [
            (
                "network(inputs, actions)",
                "nn.Sequential(nn.BatchNorm1d(4), network(inputs, actions))",
            )
        ],
        also=("log-prob-differs",),
    ),
    "noise is not clipped": Plant(
        "action-outside-space", "td3", "env.step(", [("action.clip(-LIMIT, LIMIT)", "(4 * action)")]
    ),
    "no ClipAction": Plant(
        "action-outside-space", "ppo_gaussian", "envs.step(", [("gym.wrappers.ClipAction(", "(")]
    ),
    "environment reuses its array": Plant(
        "observation-overwritten",
        "dqn",
        "env.step(",
        [(_DQN_ENV, f'{_REUSES}\nenv = Reuses(gym.make("CartPole-v1"))')],
    ),
    "vector does not copy": Plant(
        "observation-overwritten",
        "dqn_pixels",
        "envs.step(",
        [("20)] * ENVS)", "20)] * ENVS, copy=False)"), ("[i].copy()", "[i]")],
    ),
    "copied too late": Plant(
        "observation-overwritten",
        "td3",
        "env.step(",
        [
            ('env = gym.make("Pendulum-v1", ', f'{_REUSES}\nenv = Reuses(gym.make("Pendulum-v1", '),
            ("max_episode_steps=50)", "max_episode_steps=50))"),
        ],
    ),
    "total is never reset": Plant(
        "logged-return-wrong",
        "dqn",
        "add_scalar",
        [("env.reset()[0], 0.0", "env.reset()[0], total")],
    ),
    "rewards of all environments": Plant(
        "logged-return-wrong",
        "ppo_vector",
        "add_scalar",
        [("totals += reward", "totals += reward.sum()")],
    ),
    "normalised return": Plant(
        "logged-return-wrong",
        "dqn",
        "add_scalar",
        [(_DQN_ENV, 'env = gym.wrappers.NormalizeReward(gym.make("CartPole-v1"))')],
    ),
    "discounted return printed": Plant(
        "logged-return-wrong",
        "reinforce",
        "print(",
        [
            (
                "    optimizer.step()",
                '    optimizer.step()\n    print(f"episode {episode}: return {to_go:.1f}")',
            )
        ],
    ),
    "in subprocesses": Plant(
        "logged-return-wrong",
        "ppo_vector",
        "add_scalar",
        [("totals[i] = 0", "totals[i] = 1")],
        ("--subprocesses",),
    ),
}

#: Each gets a warning of its kind, and no finding.
CAN_BE_MEANT = {
    "copied rarely": Plant("target-frozen", "dqn", "", [("step % 10 == 0", "step % 9999 == 0")]),
    "copied at every step": Plant("target-shared", "dqn", "", [("step % 10 == 0", "True")]),
    "noise on the policy": Plant(
        "log-prob-differs",
        "ppo_vector",
        "",
        [
            (
                _PPO_RATIO,
                "policy = Categorical(logits=agent.actor(b_obs[rows]) + torch.rand(64, 2))\n",
            )
        ],
    ),
    "frozen embedding": Plant(
        "no-gradient",
        "actor_critic",
        "",
        [("nn.Embedding(states, 16)", "nn.Embedding(states, 16).requires_grad_(False)")],
    ),
}

#: Each resembles a fault of its kind, which must be checked and not reported.
LOOK_ALIKES = {
    "two passes for one step": Plant(
        "gradient-accumulates",
        "td3",
        "",
        [
            ("F.mse_loss(q1, y) + F.mse_loss(q2, y)", "F.mse_loss(q1, y)"),
            ("critic_loss.backward()", "critic_loss.backward()\n    F.mse_loss(q2, y).backward()"),
        ],
    ),
    "cleared after the step": Plant(
        "gradient-accumulates",
        "dqn",
        "",
        [
            ("    optimizer.zero_grad()\n", ""),
            (
                "optimizer.step()\n",
                "optimizer.step()\n    optimizer.zero_grad(set_to_none=False)\n",
            ),
        ],
    ),
    "updated by hand": Plant(
        "not-optimised",
        "ppo_gaussian",
        "",
        [
            ("Adam(self.pi.", "Adam(self.pi.mean."),
            (
                "pi_optimizer.step()",
                "pi_optimizer.step()\n            self.pi.log_std.data -= 0.01",
            ),
        ],
    ),
    "mean of a column and a row": Plant(
        "loss-broadcasts",
        "actor_critic",
        "",
        [("-(log_probs * advantages).mean()", "(values[:, None] - log_probs * advantages).mean()")],
    ),
    "atoms as many as rows": Plant(
        "loss-broadcasts",
        "dqn",
        "",
        [
            (
                "((chosen - targets) ** 2)",
                "(((chosen - targets)[:, None] - torch.linspace(-1, 1, 32)) ** 2)",
            )
        ],
    ),
    "pairs of quantiles within each row": Plant(
        "loss-broadcasts",
        "dqn",
        "",
        [
            (
                "((chosen - targets) ** 2).mean()",
                "nn.functional.huber_loss(q_net(states)[:, None], "
                "torch.stack([targets, rewards.float()], 1)[..., None])",
            )
        ],
    ),
    "weights over the batch": Plant(
        "softmax-over-batch",
        "actor_critic",
        "",
        [("log_probs * advantages", "log_probs * advantages.softmax(0)")],
    ),
    "actor climbs the target critic": Plant(
        "gradient-into-target", "td3", "", [("-critic(s, actor", "-critic_target(s, actor")]
    ),
    "dropout only in the update": Plant(
        "acts-in-training-mode",
        "dqn",
        "",
        [
            (_DQN_NET, _DQN_NET + "nn.Dropout(0.3), "),
            ("int(q_net(", "int(q_net.eval()("),
            ("q_net(states)", "q_net.train()(states)"),
        ],
    ),
    "reused array is copied": Plant(
        "observation-overwritten",
        "dqn",
        "",
        [
            (_DQN_ENV, f'{_REUSES}\nenv = Reuses(gym.make("CartPole-v1"))'),
            ("    action = act(state)\n", "    state = state.copy()\n    action = act(state)\n"),
            ("reward, next_state, terminated))", "reward, next_state.copy(), terminated))"),
        ],
    ),
    "a long evaluation before a short warm-up": Plant(
        "observation-overwritten",
        "dqn",
        "",
        [
            ("random.sample(memory, BATCH)", "random.choices(memory, k=BATCH)"),
            (
                _DQN_ENV,
                f"{_DQN_ENV}\ntest = gym.make('CartPole-v1')\n"
                "for _ in range(100):\n    test.reset(), test.step(0)",
            ),
        ],
        ("--learning-starts", "4"),
    ),
    "mean of the last returns": Plant(
        "logged-return-wrong",
        "dqn",
        "",
        [
            ("total = 0.0\n", "total, totals = 0.0, []\n"),
            (
                '"episode_return", total,',
                '"episode_return", np.mean((totals := [*totals, total])[-3:]),',
            ),
        ],
    ),
}
