"""A one-step actor-critic in plain JAX, with one compiled update and optax's Adam."""

import argparse

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
import optax

GAMMA, BATCH = 0.99, 16

parser = argparse.ArgumentParser()
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--updates", type=int, default=500)
args = parser.parse_args()
random = np.random.default_rng(args.seed)


def layers(outputs):
    shapes = (4, 32), (32, outputs)
    return [(random.normal(size=s).astype("f") / s[0], np.zeros(s[1], "f")) for s in shapes]


@jax.jit
def forward(network, x):
    (w1, b1), (w2, b2) = network
    return jnp.tanh(x @ w1 + b1) @ w2 + b2


def loss(params, states, actions, rewards, next_states, ends):
    target = rewards + GAMMA * forward(params["critic"], next_states)[:, 0] * (1 - ends)
    error = jax.lax.stop_gradient(target) - forward(params["critic"], states)[:, 0]
    log_probs = jax.nn.log_softmax(forward(params["actor"], states))[jnp.arange(BATCH), actions]
    return jnp.mean(error**2 - log_probs * jax.lax.stop_gradient(error))


@jax.jit
def update(params, moments, batch):
    steps, moments = optimizer.update(jax.grad(loss)(params, *batch), moments)
    return optax.apply_updates(params, steps), moments


env = gym.make("CartPole-v1", max_episode_steps=50)
params = {"actor": layers(2), "critic": layers(1)}
optimizer = optax.adam(1e-3)
moments = optimizer.init(params)
state, _ = env.reset(seed=args.seed)
for _ in range(args.updates):
    rows = []
    for _ in range(BATCH):
        action = int(np.argmax(np.asarray(forward(params["actor"], state)) + random.gumbel(size=2)))
        next_state, reward, terminated, truncated, _ = env.step(action)
        rows.append((state, action, reward, next_state, float(terminated)))
        state = env.reset()[0] if terminated or truncated else next_state
    params, moments = update(params, moments, [np.array(c) for c in zip(*rows, strict=True)])
