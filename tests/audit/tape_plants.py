"""Faults at the ends of episodes and in the direction, as edits of the sound scripts."""

from typing import NamedTuple


class Plant(NamedTuple):
    kind: str
    script: str
    edits: list
    arguments: tuple = ()
    #: The other kinds that the edit brings with it.
    also: tuple = ()


_STORED = "memory.append((state, action, reward, next_state, terminated))"
_EITHER = (_STORED, _STORED.replace("terminated", "terminated or truncated"))
_FINAL_VALUE = 'rewards[step, i] += GAMMA * agent.value(torch.tensor(info["final_obs"][i]))'
_RUNNING = "GAMMA * LAMBDA * alive * running"
_TD3_ROW = "transition = state, action, reward, next_state, terminated"
_OWN_NORMALISER = (
    "        return (observation - self.centre).astype('f')\n"
    "env = Centred(gym.make('CartPole-v1'))\n"
)
_CENTRED = (
    'env = gym.make("CartPole-v1")\n',
    "class Centred(gym.ObservationWrapper):\n"
    "    centre = 0.0\n"
    "    def observation(self, observation):\n"
    "        self.centre = 0.99 * self.centre + 0.01 * observation\n" + _OWN_NORMALISER,
)

FAULTS = {
    "either flag is stored": Plant("time-limit-is-end", "dqn", [_EITHER]),
    "no value at the limit": Plant("time-limit-is-end", "ppo_vector", [(_FINAL_VALUE, "pass")]),
    "no value at the limit, in subprocesses": Plant(
        "time-limit-is-end", "ppo_vector", [(_FINAL_VALUE, "pass")], ("--subprocesses",)
    ),
    "a truncation ends the return": Plant(
        "time-limit-is-end", "actor_critic", [("future = next_value\n", "future = 0.0\n")]
    ),
    "the wrong mask under normalisers": Plant(
        "time-limit-is-end", "ppo_gaussian", [('~data["dead"]', '~data["cut"]')]
    ),
    "the reset's observation is stored": Plant(
        "bootstraps-from-next-episode", "sac", [('reached[i] = infos["final_obs"][i]', "pass")]
    ),
    "the reset's observation is valued": Plant(
        "bootstraps-from-next-episode",
        "ppo_vector",
        [('torch.tensor(info["final_obs"][i])', "next_obs[i]")],
    ),
    "a rollout's last value has no mask": Plant(
        "bootstraps-from-next-episode",
        "ppo_vector",
        [("GAMMA * next_value * alive", "GAMMA * next_value * (alive if t < STEPS - 1 else 1)")],
    ),
    "no mask": Plant("bootstraps-after-end", "dqn", [(" * (1 - ends.float())", "")]),
    "no mask for twin critics": Plant("bootstraps-after-end", "td3", [(" * (1 - end)", "")]),
    "a termination is valued": Plant(
        "bootstraps-after-end", "actor_critic", [("future = 0.0", "future = next_value")]
    ),
    "the sum has no mask": Plant(
        "crosses-episodes", "ppo_vector", [(_RUNNING, "GAMMA * LAMBDA * running")]
    ),
    "the sum runs on after a truncation": Plant(
        "crosses-episodes", "ppo_gaussian", [('~data["cut"][t]', '~data["dead"][t]')]
    ),
    "the return runs on after a truncation": Plant(
        "crosses-episodes",
        "actor_critic",
        [("future = next_value\n", "future = future + next_value\n")],
    ),
    "reset steps are kept": Plant(
        "trains-on-reset-step", "ppo_gaussian", [("~self.ended}", "self.ended | True}")]
    ),
    "reset steps are stored": Plant(
        "trains-on-reset-step",
        "sac",
        [("SAME_STEP", "NEXT_STEP"), ('reached[i] = infos["final_obs"][i]', "pass")],
    ),
    "the advantage is negated": Plant(
        "wrong-direction", "ppo_vector", [("= b_advantages[rows]", "= -b_advantages[rows]")]
    ),
    "the gain is minimised": Plant(
        "wrong-direction", "ppo_gaussian", [("(-gain).backward()", "gain.backward()")]
    ),
    "the log-probability has no minus": Plant(
        "wrong-direction", "reinforce", [("loss - log_prob", "loss + log_prob")]
    ),
    "the actor descends its critic": Plant(
        "wrong-direction", "td3", [("= -critic(s, actor(s))", "= critic(s, actor(s))")]
    ),
    "the soft actor descends its critic": Plant(
        "wrong-direction", "sac", [("alpha * logp - worth", "alpha * logp + worth")]
    ),
    "the action has no gradient": Plant("wrong-direction", "sac", [(".rsample()", ".sample()")]),
    "the worst action is greedy": Plant("wrong-direction", "dqn", [(".argmax()", ".argmin()")]),
}

#: Each is sound, and its kind must not be reported. With "not checked" in `also`, a control fails.
LOOK_ALIKES = {
    "it counts the steps to the limit itself": Plant(
        "time-limit-is-end",
        "td3",
        [
            (
                "state, _ = env.reset(seed=args.seed)",
                "state, age = env.reset(seed=args.seed)[0], 0",
            ),
            (
                _TD3_ROW,
                "age += 1\n"
                "    end = (terminated or truncated) and age < 50\n"
                "    age *= not (terminated or truncated)\n"
                "    transition = state, action, reward, next_state, end",
            ),
        ],
    ),
    "a normaliser of its own": Plant(
        "bootstraps-after-end", "dqn", [_CENTRED], also=("not checked",)
    ),
    "a reward that is shaped": Plant(
        "bootstraps-after-end",
        "dqn",
        [(_STORED, _STORED.replace("reward", "reward - abs(next_state[2])"))],
        also=("not checked",),
    ),
    "a network in TorchScript": Plant(
        "wrong-direction",
        "dqn",
        [
            (
                "target_net = copy.deepcopy(q_net)",
                "target_net = torch.jit.script(copy.deepcopy(q_net))",
            )
        ],
    ),
    "a folder that may be made only once": Plant(
        "time-limit-is-end",
        "dqn",
        [("total = 0.0\nfor", "total = 0.0\nimport os\nos.mkdir('out')\nfor")],
    ),
}
