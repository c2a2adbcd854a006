"""With n_step, EpisodeReplayBuffer forgets that a last step terminated (cell default)."""

import numpy as np
from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.utils.replay_buffers.episode_replay_buffer import EpisodeReplayBuffer


def episode(rewards, action=0, size=4, **ending):
    """An episode whose observations count its steps."""
    seen = [np.full(size, n, np.float32) for n in range(len(rewards) + 1)]
    return SingleAgentEpisode(
        observations=seen,
        actions=[action] * len(rewards),
        rewards=rewards,
        len_lookback_buffer=0,
        **ending,
    )


buffer = EpisodeReplayBuffer(100)
buffer.add([episode([1.0, 1.0, 1.0], terminated=True)])
rows = buffer.sample(50, n_step=2, gamma=0.5, batch_length_T=0, lookback=0, sample_episodes=True)
flags = {row.is_terminated for row in rows if row.get_observations(0)[0] == 2}
print("the last step is terminated:", flags, "and should be {True}")
