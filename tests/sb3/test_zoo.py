"""An entry of RL Baselines3 Zoo's YAML, read and then built."""

import pytest

from rlconform.core.errors import InputError
from rlconform.libraries.sb3.zoo import algorithm_of, environment, is_zoo, read_entry
from rlconform.project.config import load_project
from rlconform.project.trainings import training_recipe
from rlconform.results.file import read_results
from rlconform.target.pool import Job

YAML = """\
default:
  n_timesteps: !!float 1e6
  policy: 'MlpPolicy'

atari:
  policy: 'CnnPolicy'
  env_wrapper:
    - stable_baselines3.common.atari_wrappers.AtariWrapper:
        terminal_on_life_loss: False

CartPole-v1: &shared
  n_envs: 8
  n_timesteps: !!float 1e5
  policy: 'MlpPolicy'
  gamma: 0.9
  learning_rate: lin_1e-3
  policy_kwargs: "dict(net_arch=[8] * 2,
                       activation_fn=nn.ELU)"

Pendulum-v1:
  <<: *shared
  env_kwargs: {g: 5.0}
  env_wrapper: sb3_contrib.common.wrappers.TimeFeatureWrapper
  vec_env_wrapper:
    - stable_baselines3.common.vec_env.VecFrameStack:
        n_stack: 2
  normalize: "{'norm_reward': False}"
  frame_stack: 3
  noise_type: 'ornstein-uhlenbeck'
  noise_std: 0.25
  train_freq: [4, "step"]
  callback: rl_zoo3.callbacks.ParallelTrainCallback
"""
DESCRIBE = """
from rlconform_probe.sb3.building import built

def describe(recipe):
    with built(recipe, seed=0) as made:
        model, normalizer = made.model, made.model.get_vec_normalize_env()
        return {
            "class": type(model).__name__,
            "rates": [model.lr_schedule(left) for left in (1, 0.5)],
            "layers": [type(layer).__name__ for layer in model.actor.latent_pi],
            "inputs": model.observation_space.shape,
            "gravity": model.env.unwrapped.envs[0].unwrapped.g,
            "normalizer": [normalizer.gamma, normalizer.norm_reward],
            "noise": repr(model.action_noise),
            "changed": made.changed,
        }
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "tqc.yml").write_text(YAML)
    return tmp_path / "tqc.yml"


def test_an_entry_becomes_the_model_that_the_zoo_builds(file, warm_probes):
    table = '{ source = "tqc.yml:Pendulum-v1", config = { gamma = 0.8 } }'
    (file.parent / "pyproject.toml").write_text(f"tool.rlconform.algorithms.it = {table}")
    (file.parent / "describe.py").write_text(DESCRIBE)
    recipe = training_recipe(warm_probes, load_project(file.parent).trainings["it"])
    found = warm_probes.run(Job(f"{file.parent}/describe.py:describe", {"recipe": recipe}))
    assert (found["class"], found["layers"]) == ("TQC", ["Linear", "ELU"] * 2)
    assert (found["rates"], found["gravity"]) == ([0.001, 0.0005], 5.0)
    assert (found["inputs"], found["normalizer"]) == ([(3 + 1) * 2 * 3], [0.8, False])
    assert "OrnsteinUhlenbeckActionNoise(mu=[0.], sigma=[0.25])" in found["noise"]
    assert "n_envs 8 -> 2" in found["changed"]
    assert recipe["own"]["notes"] == ["its callback is left out"]


@pytest.mark.parametrize(
    ("env", "policy", "taken"),
    [("Acrobot-v1", "MlpPolicy", "default"), ("ALE/Pong-v5", "CnnPolicy", "atari")],
)
def test_an_environment_with_no_entry_gets_a_shared_one(file, env, policy, taken):
    entry = read_entry(f"{file}:{env}")
    assert (entry.env, entry.settings["policy"]) == (env, policy)
    assert f"its entry {taken} was taken" in entry.notes[0]
    with pytest.raises(InputError, match="names no environment"):
        environment({"name": f"{file}:{taken}", "config": {}, "folder": str(file.parent)})


@pytest.mark.parametrize(
    ("name", "given", "algorithm", "is_noted"),
    [
        ("ppo_lstm.yml", "mine", "RecurrentPPO", False),
        ("my-td3.yaml", "", "TD3", False),
        ("tuned.yml", "qrdqn", "QRDQN", False),
        ("ppo.yml", "SB3_MaskablePPO", "MaskablePPO", False),
        ("ppo_lstm.yml", "ppo", "RecurrentPPO", True),
    ],
)
def test_the_algorithm_comes_from_the_file_or_the_table(name, given, algorithm, is_noted):
    found, notes = algorithm_of(f"{name}:CartPole-v1", given)
    assert (found, bool(notes)) == (algorithm, is_noted)


def test_a_file_as_people_save_it(file):
    clean = read_entry(f"{file}:Pendulum-v1")
    for encoding in ("utf-8-sig", "utf-16"):
        file.write_bytes(f"---\n{YAML}".replace("\n", "\r\n").encode(encoding))
        assert read_entry(f"{file}:Pendulum-v1") == clean


def test_an_experiment_of_rllibs_is_no_entry(file):
    file.write_text("pole:\n  run: PPO\n  env: CartPole-v1\n  policy: unused")
    assert not is_zoo(str(file))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("policy_kwargs: \"dict(a=open('made', 'w'))\"", "is never evaluated"),
        ('policy_kwargs: "dict(net_arch=[64]"', "does not parse"),
        ('policy_kwargs: "dict(activation_fn=Tanh)"', "a name like package.module.NAME"),
        ("learning_rate: exp_0.1", "a schedule such as lin_0.001"),
        ("noise_type: normle", "did you mean 'normal'"),
        ("noise_type: normal", "noise_std is None"),
        ("env_wrapper: [{a.B: null, skip: 2}]", "indented below it"),
        ("model_class: sac", "replay_buffer_class: HerReplayBuffer"),
    ],
)
def test_a_mistake_in_an_entry(file, monkeypatch, line, message):
    monkeypatch.chdir(file.parent)
    file.write_text(f"CartPole-v1:\n  policy: MlpPolicy\n  {line}")
    with pytest.raises(InputError, match=message):
        read_entry(str(file))
    assert list(file.parent.iterdir()) == [file]


def test_a_source_must_say_its_entry_and_algorithm(file):
    with pytest.raises(InputError, match=r"name one, as in tqc\.yml:CartPole-v1"):
        read_entry(str(file))
    with pytest.raises(InputError, match="does not say which algorithm"):
        algorithm_of("tuned.yml:CartPole-v1", "mine")


@pytest.mark.slow
def test_an_entry_passes_a_projects_cases(file, run_pytest):
    table = '{ source = "tqc.yml:CartPole-v1", algorithm = "SB3_TRPO" }'
    (file.parent / "pyproject.toml").write_text(f"tool.rlconform.algorithms.it = {table}")
    run_pytest("suites", f"--rl-project={file.parent}", f"--rl-results={file.parent}/out.json")
    cases = read_results(file.parent / "out.json").cases.values()
    assert [case.message for case in cases if case.verdict not in ("pass", "not-run")] == []
    passed = {case.suite for case in cases if case.verdict == "pass"}
    assert passed >= {"reproducibility", "events", "models", "checkpoints", "benchmarks"}


@pytest.mark.slow
def test_the_model_command_fixes_an_entry(file, cli):
    space, fix = "Box(0, 255, (36, 36, 3), uint8)", file.parent / "fix.py"
    status, found, _ = cli(
        "model", "--algo", f"{file}:default", "--space", space, "--fix", fix, "--json"
    )
    assert (status, found["model"], found["fix"]) == (1, "TQCPolicy", "Use CnnPolicy.")
    assert "CnnPolicy" in fix.read_text() and "def main" not in fix.read_text()
