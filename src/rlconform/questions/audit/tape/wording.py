"""What the findings on a tape say, and how each is mended."""

TIME_LIMIT = (
    "The last step of a truncated episode learns that nothing follows it, but should learn the "
    "value of the episode's final observation. Values near the time limit come out wrong."
)
TIME_LIMIT_FIX = """\
Mask the bootstrap with `terminated` alone, and take it from the final observation:
    target = reward + gamma * value(final_observation) * (1 - terminated)
End a sum of advantages at `terminated or truncated`. If the limit is part of the task, put the \
time into the observation, or pass --allow time-limit-is-end."""
NO_CRITIC = "No step was seen to bootstrap, so this may be meant, as with Monte Carlo returns."
NO_LIMIT = "This environment was not seen to truncate, so it may matter only on another."
LONG_LIMIT = "This was seen on short episodes. The real time limit is too long to play out."

NEXT_EPISODE = (
    "The last step of a {ends} episode learns from the next episode's first observation, but "
    "should learn nothing from that episode."
)
NEXT_EPISODE_FIX = """\
Store the observation that the step led to, and not the one that the reset gave. A vector \
environment that resets in the same step has it in its info:
    next_obs[i] = info["final_obs"][i]  # "final_observation" before Gymnasium 1.0
After a termination, multiply the next value by zero, in a rollout's last step too."""

AFTER_END = (
    "The last step of a terminated episode learns from the value of its final observation, but "
    "should learn from its reward alone."
)
AFTER_END_FIX = """\
Mask the bootstrap with the flag of that same step:
    target = reward + gamma * next_value * (1 - terminated)"""
SHAPED = "the reward itself seems to depend on the next observation, as a bonus or a shaping does"
MIXED = "something, such as a normaliser, mixes the {} of all steps"

CROSSES = "A step learns from the rewards of another episode, but should learn only from its own."
CROSSES_FIX = """\
Start each sum of rewards or advantages anew where an episode ends, in either way:
    running = delta[t] + gamma * lam * running * (1 - (terminated[t] | truncated[t]))
Check that the flag belongs to step t, and not to the step before or after it."""

RESET_STEP = (
    "The step in which the vector environment resets is trained on, but should be left out. It "
    "leads from a final observation to the next episode, with no reward and an ignored action."
)
RESET_STEP_FIX = """\
Leave out each row that follows `terminated | truncated`, or reset in the same step:
    SyncVectorEnv(makers, autoreset_mode=gymnasium.vector.AutoresetMode.SAME_STEP)
The final observation is then in info["final_obs"]."""

DIRECTION = (
    "Training makes the actions with the better reward rarer, but should make them likelier. "
    "That was so on each of {tapes} tapes."
)
DIRECTION_FIX = """\
An optimizer minimises, so look for one wrong sign:
    policy_loss = -(log_prob * advantage).mean()  # with advantage = target - value
    actor_loss = -critic(state, actor(state)).mean()
A critic's loss is minimised too, and the greedy action has the largest value."""
CUT_OFF = (
    "Training changes the actions in exactly the same way when the rewards are reversed, but the "
    "actor should climb its critic. The critic learns from the reward, and passes none of it on."
)
CUT_OFF_FIX = """\
Let the gradient flow from the critic through the action into the actor:
    action = distribution.rsample()  # sample() has no gradient
Look also for a `detach()` or `no_grad()` around the critic in the actor's loss."""
NO_REWARD = (
    "The environment's reward changes nothing in the training, but should. This is meant only if "
    "the script makes its own reward, or imitates."
)
NO_REWARD_FIX = "Follow the reward from `step` to the loss."
