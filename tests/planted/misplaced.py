"""Setups that run on the CPU. Each line that ends in a name would fail on a GPU."""

import inspect

import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor


class Extractor(BaseFeaturesExtractor):
    def __init__(self, space, fault):
        super().__init__(space, 4)
        self.fault, self.scale, self.layers = fault, torch.ones(4), [torch.nn.Linear(4, 4)]
        self.register_buffer("kept", torch.ones(4))

    def forward(self, x):
        if self.fault == "made_on_cpu":
            return x + torch.zeros(x.shape)  # made_on_cpu
        if self.fault == "unregistered":
            return x * self.scale  # unregistered
        if self.fault == "plain_list":
            return self.layers[0](x)  # plain_list
        if self.fault == "to_numpy":
            return x * float(x.detach().numpy().max() < 1e9)  # to_numpy
        if self.fault == "cast":
            return x.type(torch.FloatTensor) * self.kept  # cast
        if self.fault == "generator":
            torch.Generator(x.device)
        # A GPU takes all of these too.
        x = x[:, torch.arange(4)] * torch.tensor(1.0) + torch.zeros(4).to(x) + x.new_zeros(4)
        return x * self.kept * torch.as_tensor(x.cpu().detach().numpy() < 1e9, device=x.device)


def _with(fault):
    settings = {"features_extractor_class": Extractor, "net_arch": [8]}
    settings["features_extractor_kwargs"] = {"fault": fault}
    return lambda: PPO("MlpPolicy", "CartPole-v1", policy_kwargs=settings)


FAULTS = ("sound", "made_on_cpu", "unregistered", "plain_list", "to_numpy", "cast", "generator")
globals().update({fault: _with(fault) for fault in FAULTS})


def loaded():
    import io

    import gymnasium

    saved = io.BytesIO()
    SAC("MlpPolicy", "Pendulum-v1", policy_kwargs={"net_arch": [8]}).save(saved)
    saved.seek(0)
    return SAC.load(saved, gymnasium.make("Pendulum-v1"))


def in_rllib():
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.algorithms.ppo.torch.default_ppo_torch_rl_module import DefaultPPOTorchRLModule
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec

    class Module(DefaultPPOTorchRLModule):
        def compute_values(self, batch, embeddings=None):
            values = super().compute_values(batch, embeddings)
            return values + torch.zeros(len(values))  # in_rllib

    config = PPOConfig().environment("CartPole-v1").env_runners(num_env_runners=0)
    return config.rl_module(rl_module_spec=RLModuleSpec(module_class=Module))


def in_the_probe(settings):
    """As a recipe's remedy: our own reading of a critic's values forgets to fetch them."""
    from rlconform_probe.runtime import state
    from rlconform_probe.sb3 import networks

    usual, (lines, first) = networks.state_values, inspect.getsourcelines(networks.state_values)
    text = "\n" * (first - 1) + "".join(lines).replace(".cpu()", "")
    exec(compile(text, networks.__file__, "exec"), vars(networks))
    state.RESETS.append(lambda: setattr(networks, "state_values", usual))
    return settings


def _after_a_restore(config, change):
    from ray.rllib.core.learner.torch.torch_learner import TorchLearner
    from rlconform_probe.runtime import state

    usual = TorchLearner._set_optimizer_state

    def restore(learner, saved):
        usual(learner, saved)
        for optimizer in learner._named_optimizers.values():
            change(optimizer)

    TorchLearner._set_optimizer_state = restore
    state.RESETS.append(lambda: setattr(TorchLearner, "_set_optimizer_state", usual))
    return config


def moments_stay_on_the_cpu(config):
    """As a recipe's remedy: RLlib restores an optimizer's state, and does not move it."""

    def change(optimizer):
        for moments in optimizer.state.values():
            moments.update({name: tensor.cpu() for name, tensor in moments.items()})

    return _after_a_restore(config, change)


def settings_become_tensors(config):
    """Adam takes such betas on a GPU only for as long as its rate is a tensor too."""

    def change(optimizer):
        for group in optimizer.param_groups:
            lr, *betas = torch.tensor([group["lr"], *group["betas"]]).to(group["params"][0].device)
            group.update(lr=lr, betas=tuple(betas))

    return _after_a_restore(config, change)
