"""A team's code base as it is: its config, registered names, packages, callbacks and agents."""

import itertools

import pytest

from rlconform.core.errors import InputError
from rlconform.libraries.rllib.experiments import read_experiment
from rlconform.libraries.setups import examine
from rlconform.project.config import load_project
from rlconform.project.trainings import checker, episodes, judged, training_recipe
from rlconform.questions import jobs
from rlconform.questions.environments.checks import (
    check_environment_repeats,
    check_observations,
    check_with_checker,
)
from rlconform.questions.events.jobs import judge_algorithm
from rlconform.questions.models.checks import check_model
from rlconform.questions.reproducibility.checks import check_trains

ENVS = """
import gymnasium as gym, numpy as np, pettingzoo
from ray import tune

class Walk(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 1, (10, 10, 1)), gym.spaces.Discrete(3)
    def __init__(self, config):
        self.shard = config.worker_index % config.num_workers if config.get("sharded") else 0
        if not config.get("picture"):
            self.observation_space = gym.spaces.Box(0, 1, (6,))
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {"action_mask": np.int8([1, 0, 1])}
    def step(self, action):
        seen = self.np_random.random(self.observation_space.shape, np.float32)
        return seen, 1.0, bool(seen.flat[0] > 0.95), False, {"action_mask": np.int8([1, 0, 1])}

class Strict(Walk):
    def step(self, action):
        assert action != 1, "illegal action"
        return super().step(action)

class NoInfo(Walk):
    def step(self, action):
        return (*super().step(action)[:4], None)

class Turns(pettingzoo.AECEnv):
    metadata, possible_agents = {}, ["x", "o"]
    def __init__(self, stray=False):
        self.stray = stray
    def observation_space(self, agent):
        board, mask = gym.spaces.Box(0, 1, (5,)), gym.spaces.Box(0, 1, (5,), np.int8)
        return gym.spaces.Dict(observation=board, action_mask=mask)
    def action_space(self, agent):
        return gym.spaces.Discrete(5)
    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.taken = ["x", "o"], "x", np.zeros(5, np.float32)
        self.rewards, self._cumulative_rewards = ({"x": 0, "o": 0} for _ in "12")
        self.terminations, self.truncations = ({"x": False, "o": False} for _ in "12")
        self.infos = {"x": {}, "o": {}}
    def observe(self, agent):
        board = self.taken * (2 if self.stray and agent == "o" else 1)
        return {"observation": board, "action_mask": np.int8(self.taken == 0)}
    def step(self, action):
        if self.terminations[self.agent_selection]:
            return self._was_dead_step(action)
        assert not self.taken[action], "illegal action"
        self.taken[action] = 1
        self.terminations = dict.fromkeys(self.agents, bool(self.taken.sum() == 4))
        self.agent_selection = "o" if self.agent_selection == "x" else "x"

tune.register_env("walk-of-PACKAGE", Walk)
"""
CONFIGS = """
from pathlib import Path
from ray.rllib.algorithms.impala import IMPALAConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.connectors.env_to_module.frame_stacking import FrameStackingEnvToModule
from ray.rllib.connectors.learner.frame_stacking import FrameStackingLearner
from .envs import Walk

def base(config=None, **env_config):
    config = config or PPOConfig()
    return config.environment(Walk, env_config=env_config).env_runners(num_env_runners=0)

def marking(name):
    class Marks(RLlibCallback):
        def on_train_result(self, *, result, **kwargs):
            Path(__file__).with_name(name).touch()
            result[name] = 1.0
    return Marks

one_callback = base().callbacks(marking("first"))
two_callbacks = base().callbacks([marking("first"), marking("second")])

cluster = (
    base(sharded=True)
    .env_runners(num_env_runners=64, num_envs_per_env_runner=8, rollout_fragment_length=100)
    .learners(num_learners=4, num_gpus_per_learner=1)
    .training(train_batch_size_per_learner=12800, minibatch_size=1024)
    .rl_module(model_config={"use_lstm": True, "max_seq_len": 50, "lstm_cell_size": 8})
    .offline_data(output=str(Path(__file__).with_name("recorded")))
)

def evaluating(settings):
    return base().evaluation(evaluation_interval=1, evaluation_config=settings)

recorded = str(Path(__file__).with_name("recorded"))
evaluated = evaluating({"output": recorded})
evaluated_by_config = evaluating(base().offline_data(output=recorded))
impala = base(IMPALAConfig()).training(train_batch_size_per_learner=500, minibatch_size=100)

def stacked():
    config = base(picture=True)
    config.training(learner_connector=lambda *_: FrameStackingLearner(num_frames=4))
    stack = lambda *_: FrameStackingEnvToModule(num_frames=4)
    return config.env_runners(env_to_module_connector=stack)

def needing(steps):
    def check(*, samples, **kwargs):
        assert sum(map(len, samples)) >= steps, "too few steps"
    return base().training(train_batch_size_per_learner=128).callbacks(on_sample_end=check)

needs_its_batch, needs_too_much = needing(128), needing(129)
misspelt = base().rl_module(model_config={"fcnet_hidens": [8]})
stray = base().update_from_dict({"gama": 0.9})
"""
YAML = """walk:
  env: walk-of-PACKAGE
  run: DQN
  stop: {training_iteration: 100}
  config:
    lr: 5e-4
    num_workers: 0
    gamma: {grid_search: [0.9, 0.99]}
    train_batch_size_per_learner: 256
    model: {fcnet_hiddens: [8]}
"""
_numbers = itertools.count()


@pytest.fixture
def project(tmp_path):
    """Each has a package of another name, since the probes stay warm."""
    package = f"team{next(_numbers)}"
    (folder := tmp_path / package).mkdir()
    files = {"__init__.py": "", "envs.py": ENVS, "configs.py": CONFIGS, "walk.yaml": YAML}
    for name, text in files.items():
        (folder / name).write_text(text.replace("PACKAGE", package))

    def load(text):
        top = '[tool.rlconform]\nimports = ["PACKAGE.envs"]\n'
        (tmp_path / "pyproject.toml").write_text((top + text).replace("PACKAGE", package))
        return load_project(tmp_path)

    load.folder = folder
    return load


def training_of(project, source):
    return project(f'algorithms.it = "{source}"').trainings["it"]


def models_of(lab, training):
    def judge(plan):
        return check_model("it", examine(lab, plan, train=True))

    return judged(lab, training, judge, examined=True)


def trained(lab, training):
    return judged(
        lab, training, lambda plan: check_trains("it", lab.run(jobs.training(plan.recipe)))
    )


def test_a_config_for_a_cluster_is_shrunk_to_fit_and_its_workers_import_it(project, warm_lab):
    training = training_of(project, "PACKAGE/configs.py:cluster")
    found = trained(warm_lab, training)
    assert (found.verdict, found.details["notes"]) == ("pass", ""), found.text()
    changed = found.details["settings changed"].split(", ")
    assert {"num_env_runners 64 -> 2", "minibatch_size 1024 -> 100"} < set(changed)
    assert {"num_gpus_per_learner 1 -> 0", "num_learners 4 -> 0"} < set(changed)
    assert not (project.folder / "recorded").exists()
    assert models_of(warm_lab, training).verdict == "pass"


@pytest.mark.parametrize("name", ["evaluated", "evaluated_by_config"])
def test_an_evaluation_records_nothing_into_the_users_data(project, warm_lab, name):
    found = trained(warm_lab, training_of(project, f"PACKAGE.configs:{name}"))
    assert not (project.folder / "recorded").exists()
    assert found.verdict == "pass", found.text()
    assert "evaluation_config.output '" in found.details["settings changed"]


@pytest.mark.parametrize("name", ["impala", "stacked"])
def test_the_budget_fits(project, warm_lab, name):
    found = models_of(warm_lab, training_of(project, f"PACKAGE.configs:{name}"))
    assert (found.verdict, found.details["notes"]) == ("pass", ""), found.text()


def test_an_error_of_our_budget_is_not_the_users(project, warm_lab):
    found = trained(warm_lab, training_of(project, "PACKAGE.configs:needs_its_batch"))
    assert (found.verdict, "at its own sizes" in found.details["notes"]) == ("pass", True)
    found = trained(warm_lab, training_of(project, "PACKAGE.configs:needs_too_much"))
    assert (found.verdict, "too few steps" in found.message) == ("crash", True)


@pytest.mark.parametrize(("name", "marks"), [("one_callback", 1), ("two_callbacks", 2)])
def test_the_users_callbacks_keep_running(project, warm_lab, name, marks):
    plan = training_recipe(warm_lab, training_of(project, f"PACKAGE.configs:{name}"))
    judge_algorithm(warm_lab, plan, "train")
    assert sum((project.folder / mark).exists() for mark in ("first", "second")) == marks


def test_a_yaml_file_is_an_algorithm_with_its_environment(project, warm_lab):
    found = project('algorithms.it = "PACKAGE/walk.yaml"')
    judgement = models_of(warm_lab, found.trainings["it"])
    assert judgement.verdict == "pass", judgement.text()
    assert "DQN" in judgement.observed["model"] and judgement.observed["parameters"] < 5000
    assert "train_batch_size_per_learner 256 -> 16" in judgement.details["settings changed"]
    assert "gamma is a grid search" in judgement.details["notes"]
    assert len(warm_lab.run(episodes(warm_lab, found.environments["it"], 7))["trace"]) > 200


def test_a_yaml_file_as_people_save_it(tmp_path):
    file = tmp_path / "it.yml"
    file.write_text(YAML)
    clean = read_experiment(str(file))
    assert (clean.settings["lr"], clean.settings["gamma"]) == (0.0005, 0.9)
    for encoding in ("utf-8-sig", "utf-16"):
        file.write_bytes(f"---\n# ours\n{YAML}".replace("\n", "\r\n").encode(encoding))
        assert read_experiment(str(file)) == read_experiment(f"{file}:walk") == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (YAML + YAML.replace("walk:", "other:"), "it has 2 experiments; name one"),
        (YAML.replace("config:", "confg:"), "did you mean 'config'"),
        (YAML + "    lr: 1\n", "line 11: lr is given twice"),
        ("run: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("run: &a [*a]", "only tables, lists"),
        ("- PPO", "should be a table"),
    ],
)
def test_a_mistake_in_a_yaml_file(tmp_path, text, message):
    (tmp_path / "it.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_experiment(str(tmp_path / "it.yaml"))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("config.model.fcnet_hidens = [8]", "did you mean 'fcnet_hiddens'"),
        ("config.model.post_fcnet_hiddens = [8]", "there is no model setting"),
        ("config.model.fcnet_hiddens = 8", r"a list of whole numbers; did you mean \[8\]"),
        ('config.model.use_lstm = "no"', "true or false; did you mean false"),
        ('config.model.fcnet_activation = "rleu"', "did you mean 'relu'"),
        ('config.lr = "0.1"', "did you mean 0.1"),
        ("config.num_epochs = 1.5", "should be a whole number"),
        ('config.num_env_runners = "two"', "should be a whole number"),
        ("config.evaluation_config.explor = false", "did you mean 'explore'"),
        ('layouts.cam = "CHW"', "has no part 'cam'"),
        ('source = "PACKAGE.configs:misspelt"', "did you mean 'fcnet_hiddens'"),
        ('source = "PACKAGE.configs:stray"', "did you mean 'gamma'"),
        ('source = "PACKAGE.configs:absent"', "cannot be loaded: AttributeError"),
        ('source = "PACKAGE.configs:Path"', "should give an AlgorithmConfig"),
        ('functions = ["builtins:id"]', "should return the config"),
    ],
)
def test_a_wrong_setting_is_an_input_error(project, warm_lab, table, message):
    found = project(f'environments.it = "CartPole-v1"\n[tool.rlconform.algorithms.PPO]\n{table}')
    with pytest.raises(InputError, match=message):
        training_recipe(warm_lab, *found.trainings.values())


@pytest.mark.parametrize(
    ("source", "refusal"),
    [
        ('{ source = "walk-of-PACKAGE", config.sharded = true }', ""),
        ('"PACKAGE.envs:Strict"', ""),
        ('"PACKAGE.envs:Turns"', ""),
        ('"PACKAGE.envs:NoInfo"', "must be a python dictionary"),
    ],
)
def test_an_environment_is_played_legally_and_checked(project, warm_lab, source, refusal):
    environment = project(f"environments.it = {source}").environments["it"]
    found = check_with_checker("it", warm_lab.run(checker(warm_lab, environment)))
    assert (found.verdict, refusal in found.message) == ("fail" if refusal else "pass", True)
    if not refusal:
        runs = [warm_lab.run(episodes(warm_lab, environment, 7)) for _ in range(2)]
        assert check_environment_repeats("it", runs).verdict == "pass"
        assert check_observations("it", runs[0]).verdict == "pass"


def test_each_agents_space_is_checked(project, warm_lab):
    found = project('environments.it = { source = "PACKAGE.envs:Turns", config.stray = true }')
    run = warm_lab.run(episodes(warm_lab, found.environments["it"], 7))
    assert "obs['o']['observation'] has float32" in check_observations("it", run).message


def test_each_agent_of_a_turn_based_game_gets_a_policy(project, warm_lab):
    found = project(
        'environments.it = "PACKAGE.envs:Turns"\n'
        'algorithms.PPO.functions = ["remedies.mixed_encoder.use_mixed_encoder"]\n'
        "algorithms.PPO.config.disable_env_checking = true"
    )
    judgement = models_of(warm_lab, found.trainings["PPO-it"])
    assert judgement.verdict == "pass", judgement.text()
    assert judgement.observed["encoders"]["o obs['action_mask']"] == "mask"
    assert judgement.message.count("masked actions have no probability") == 2
