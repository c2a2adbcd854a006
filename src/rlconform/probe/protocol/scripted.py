"""The requests and facts of a user's own training, on episodes whose rewards and ends we script."""

from __future__ import annotations

from typing import TypedDict

from .operations import EnvRequest, Operation, RecipeRequest, SeededRequest

TERMINATED, TRUNCATED = "terminated", "truncated"
#: The kinds of reward: the environment's own, random ones below 1, and random ones up to 1,000.
OWN, SMALL, WIDE = "own", "small", "wide"
#: These pay the score of each action, and its opposite.
FOR, AGAINST = "for", "against"
#: In a twin, these episodes of each copy pay other rewards. One follows each kind of end.
CHANGED_EPISODES = (1, 3)


class Script(TypedDict, total=False):
    #: With OWN the episodes also end as the environment says.
    rewards: str
    changes_rewards: bool
    #: Each terminated episode is truncated, and each truncated one terminates.
    swaps_ends: bool
    #: A truncated episode's final observation is replaced by its first.
    changes_final: bool
    #: So is its second observation, which any network that reads observations learns from.
    changes_second: bool
    #: It trains until it has taken so many steps, and an optimizer so many updates.
    steps: int
    updates: int
    #: The user's parts in whose place the library's own run.
    stock: list[str]
    #: The library does not clip the value loss.
    unclipped: bool


class Step(TypedDict):
    """One action of one agent."""

    copy: int
    agent: str
    episode: int
    #: A number from -1 to 1 that the action stands for.
    score: float
    reward: float
    #: TERMINATED, TRUNCATED or "".
    end: str


class _Row(TypedDict):
    #: Its place among the steps.
    step: int
    policy: str


class Row(_Row, total=False):
    """What the learner got for one step."""

    reward: float
    #: How many steps that reward sums.
    steps: int
    terminal: bool
    #: The critic's target, in the first iteration that learns.
    target: float
    #: The critic's distance from its target, and whether the loss gives it a gradient there.
    value_error: float
    moves_critic: bool


class Density(TypedDict):
    """Whether a policy draws its actions as often as its log-probabilities say."""

    draws: int
    #: The logarithm of how much too likely they make the middle of the distribution.
    excess: float
    #: Its standard error.
    error: float


class _Trained(TypedDict):
    algorithm: str
    steps: list[Step]
    rows: list[Row]
    updates: int
    gamma: float
    bootstraps: bool
    continuous: bool
    #: How many observations `changes_final` or `changes_second` has replaced by a different one.
    finals_changed: int
    #: A digest of the trained weights.
    weights: str
    #: The user's methods and connectors that stand in for the library's, or add to them.
    own_parts: list[str]


class Trained(_Trained, total=False):
    #: The setting that says how often target networks follow, which was lowered.
    target_period: str
    #: The weights of target networks whose source has changed, and whether they have too.
    targets: dict[str, bool]
    density: Density


class ScriptRequest(SeededRequest):
    script: Script


class WiringRequest(ScriptRequest):
    #: It holds the tracer's plan, and gets the watchers' facts.
    folder: str


class Passage(TypedDict):
    """One step's reward and end: inside all wrappers first, then outside each."""

    episode: int
    rewards: list[float]
    ends: list[str]


class Endings(TypedDict):
    #: The length and the end of each episode of random play.
    episodes: list[tuple[int, str]]
    #: From the inside out.
    wrappers: list[str]
    passages: list[Passage]


class KnownRemedy(TypedDict):
    name: str
    mends: str
    faults: list[str]


class Remedies(TypedDict):
    missing: list[KnownRemedy]


TRAIN_ON_SCRIPT = Operation[ScriptRequest, Trained]("scripted.train", "observe.scripted.run:train")
WATCH_WIRING = Operation[WiringRequest, Trained]("scripted.wiring", "audit.in_probe:watch")
PLAY_ENDINGS = Operation[EnvRequest, Endings]("env.endings", "observe.endings:play")
LIST_REMEDIES = Operation[RecipeRequest, Remedies]("setup.remedies", "Backend:missing_remedies")
