"""Q-learning with a linear model and a ring buffer, in NumPy alone. Tests plant faults in it."""

import pickle

import numpy as np

CAPACITY = 5000


class Agent:
    def __init__(self, make_env, seed, gamma, rate=0.05):
        self.env, self.gamma, self.rate = make_env(), gamma, rate
        self.rng = np.random.default_rng(seed)
        inputs, self.actions = self.env.observation_space.shape[0], self.env.action_space.n
        self.table = self.rng.normal(0, 0.01, (self.actions, inputs))
        self.epsilon, self.steps, self.age = 1.0, 0, 0
        self.rows, self.size = np.zeros((CAPACITY, 2 * inputs + 3)), 0
        self.observation = self.env.reset(seed=seed)[0]

    def train(self, steps):
        for _ in range(steps):
            explores = self.rng.random() < self.epsilon
            action = self.rng.integers(self.actions) if explores else self.best(self.observation)
            following, reward, terminated, truncated, _ = self.env.step(action)
            row = [action, reward, terminated, *self.observation, *following]
            self.rows[self.size % CAPACITY], self.size = row, self.size + 1
            self.observation, self.age = following, self.age + 1
            if terminated or truncated:
                self.observation, self.age = self.env.reset()[0], 0
            self.epsilon, self.steps = max(0.1, self.epsilon * 0.9999), self.steps + 1
            self.learn(self.rows[self.rng.integers(min(self.size, CAPACITY))])

    def learn(self, row):
        action, (before, after) = int(row[0]), row[3:].reshape(2, -1)
        target = row[1] + self.gamma * (1 - row[2]) * (self.table @ after).max()
        error = np.clip(target - self.table[action] @ before, -1, 1)
        self.table[action] += self.rate * error * before

    def best(self, observation):
        return int((self.table @ observation).argmax())

    def act(self, observation):
        return self.best(observation)

    def value(self, observation):
        return (self.table @ observation).max()

    def save(self, folder):
        kept = {name: vars(self)[name] for name in ("table", "epsilon", "steps")}
        (folder / "agent.pkl").write_bytes(pickle.dumps(kept))

    def restore(self, folder):
        vars(self).update(pickle.loads((folder / "agent.pkl").read_bytes()))
