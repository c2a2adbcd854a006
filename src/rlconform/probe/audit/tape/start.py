"""Puts the tape into a process."""

from __future__ import annotations

from . import environments, forks, jax_hooks, normalisers, randomness, recording, torch_hooks


def install() -> None:
    for part in (randomness, normalisers, forks, environments, recording, torch_hooks, jax_hooks):
        part.install()
