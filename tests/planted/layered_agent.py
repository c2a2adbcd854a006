"""Q-learning in the layers that libraries have: a collector, two buffers and a logger."""

import torch

CAPACITY, ROLLOUT = 5000, 64


class Logger:
    def __init__(self):
        self.latest = {}


class Memory:
    """It writes to its tensors and samples from flat views of them. Empty rows hold NaN."""

    def __init__(self, **widths):
        self.tensors = {n: torch.full((CAPACITY, 1, w), torch.nan) for n, w in widths.items()}
        self.views = {name: tensor.view(CAPACITY, -1) for name, tensor in self.tensors.items()}
        self.rows, self.beta = 0, 0.4

    def add(self, **row):
        for name, value in row.items():
            self.tensors[name][self.rows % CAPACITY] = torch.as_tensor(value)
        self.rows += 1

    def sample(self):
        self.beta = min(1.0, self.beta + 0.001)
        rows = torch.randint(min(self.rows, CAPACITY), (32,))
        return [view[rows] for view in self.views.values()]


class Collector:
    def __init__(self, env, seed):
        self.env, self.result = env, (env.reset(seed=seed)[0], {})
        self.rewards, self.pos = torch.zeros(ROLLOUT), 0

    def fill(self, memory):
        self.pos = 0
        for _ in range(ROLLOUT):
            seen, action = self.result[0], int(torch.randint(2, ()))
            following, reward, terminated, truncated, _ = self.env.step(action)
            memory.add(seen=seen, action=action, reward=reward)
            self.result = self.env.reset()[0] if terminated or truncated else following, {"copy": 0}
            self.rewards[self.pos], self.pos = float(reward), self.pos + 1


class Agent:
    def __init__(self, make_env, seed, gamma):
        torch.manual_seed(seed)
        self.collector, self.memory = (
            Collector(make_env(), seed),
            Memory(seen=4, action=1, reward=1),
        )
        self.net, self.update_index = torch.nn.Linear(4, 2), 0
        self.optimizer = torch.optim.SGD(self.net.parameters(), 0.01)

    def train(self, steps):
        self.logger = Logger()
        for _ in range(0, steps, ROLLOUT):
            self.collector.fill(self.memory)
            seen, action, reward = self.memory.sample()
            self.optimizer.zero_grad()
            (self.net(seen).gather(1, action.long()) - reward).square().mean().backward()
            self.optimizer.step()
            self.logger.latest["updates"] = self.update_index = self.update_index + 1

    def act(self, observation):
        return self.net(torch.as_tensor(observation)).argmax()

    def save(self, folder):
        torch.save([self.net.state_dict(), self.memory.beta, self.update_index], folder / "it.pt")

    def restore(self, folder):
        weights, beta, update_index = torch.load(folder / "it.pt")
        self.net.load_state_dict(weights)
        self.memory.beta = beta
        self.update_index = update_index
