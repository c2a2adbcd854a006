"""The experiments on a user's torch actor and critic that are the same in every library."""

from __future__ import annotations

from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from ..envs.spaces import space_leaves
from ..protocol import Leaf
from ..protocol.layouts import MASK
from ..protocol.setups import Behaviour, Layer
from .gradients import Gradients, feeding, unregistered
from .routing import Experiment, Forward, describe


class Network(NamedTuple):
    """An actor or a critic: the module that holds its layers, and how to run it."""

    module: Any
    forward: Forward


class ActorCritic:
    """`networks` has an "actor" and may have a "critic". `examples` are real observations."""

    def __init__(self, networks: dict[str, Network], examples: Sequence[Any]) -> None:
        self.networks, self.examples = networks, examples

    def feeding_layers(self) -> dict[str, set[str]]:
        """For the actor and for the critic, the names of the layers that its output depends on."""
        return {
            role: feeding(network.module, network.forward, self.examples[-1])
            for role, network in self.networks.items()
        }

    def unregistered(self, known: list[Any]) -> list[Layer]:
        """The layers that run, but have no `known` parameter."""
        roles: dict[str, list[str]] = {}
        for role, network in self.networks.items():
            for name in unregistered(known, network.forward, self.examples[-1]):
                roles.setdefault(name, []).append(role)
        return [Layer(name=n, feeds=roles[n], gradient=False, registered=False) for n in roles]

    def leaves(self, space: Any, layouts: Mapping[str, str], mask: Any) -> list[Leaf]:
        """Follows each leaf of the observation, except the action mask under the keys `mask`."""
        experiments = {}
        for role, (module, forward) in self.networks.items():
            names = {layer: name for name, layer in module.named_modules()}
            experiments[role] = Experiment(forward, space, layouts, self.examples, names)
        found: list[Leaf] = []
        for keys, leaf in space_leaves(space):
            if mask is not None and keys[: len(mask)] == mask:
                found.append({**describe(keys, leaf), "layout": MASK})
                continue
            found.append(experiments["actor"].follow(keys, leaf))
            if "critic" in experiments:
                found[-1]["critic"] = experiments["critic"].follow(keys, leaf)
        return found


def no_behaviour_yet(library: str, is_policy: bool = True, acted: bool = True) -> Behaviour:
    empty = Behaviour(gaps=[], masked={}, not_finite=[], layers=[])
    return {**empty, "library": library, "is_policy": is_policy, "acted": acted}


def trained_layers(
    layers: dict[str, Any], feeds: dict[str, set[str]], gradients: Gradients, trains_critic: bool
) -> Iterator[Layer]:
    """Whether each layer got a gradient. A critic that has no loss is not expected to get one."""
    for name, parameters in layers.items():
        roles = [role for role, names in feeds.items() if name in names]
        if trains_critic or roles != ["critic"]:
            reached = gradients.reached(parameters)
            why = "" if reached else gradients.why_not(parameters)
            yield Layer(name=name, feeds=roles, gradient=reached, registered=True, why=why)
