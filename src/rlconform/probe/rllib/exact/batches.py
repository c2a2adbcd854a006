"""Turns the columns that a loss gets into the rows that the rules read."""

from __future__ import annotations

from typing import Any, Mapping

import torch
import tree

from ...envs.numbered import mapped
from ...observe.rules.rule import Batch
from ...protocol import Settings

_COLUMNS = {
    "observations": "obs",
    "actions": "actions",
    "rewards": "rewards",
    "next_observations": "new_obs",
    "terminated": "terminateds",
    "truncated": "truncateds",
    "weights": "weights",
    "advantages": "advantages",
    "value_targets": "value_targets",
    "old_log_prob": "action_logp",
    "old_inputs": "action_dist_inputs",
    "stored_next_values": "values_bootstrapped",
    "is_step": "loss_mask",
    "discounts": "n_step",
}


def _on_cpu(column: Any) -> Any:
    return torch.as_tensor(column).cpu()


def batch_of(columns: Mapping[str, Any], settings: Settings, fragment: int | None) -> Batch:
    """With a `fragment` length it is for V-trace, and keeps the rows to bootstrap from."""
    rows = {ours: columns[name] for ours, name in _COLUMNS.items() if name in columns}
    rows = {name: mapped(_on_cpu, column) for name, column in rows.items()}
    is_recurrent = "state_in" in columns and bool(tree.flatten(columns["state_in"]))
    shape = rows["actions"].shape[: 1 + is_recurrent]
    kept = torch.ones(shape, dtype=torch.bool)
    if is_recurrent:
        kept = torch.arange(shape[1]) < _on_cpu(columns["seq_lens"])[:, None]
    if fragment:
        length = shape[1] if is_recurrent else fragment
        rows["ends_fragment"] = (torch.arange(kept.numel()).reshape(shape) + 1) % length == 0
        rows.setdefault("is_step", kept)
        rows.setdefault("truncated", ~kept)
    elif "is_step" in rows:
        kept = kept & rows.pop("is_step").bool()
    batch = Batch(**{name: mapped(lambda part: part[kept], rows[name]) for name in rows})
    if fragment and batch.stored_next_values is None:
        batch.next_observations = batch.observations.roll(-1, 0)
    if is_recurrent:
        batch.sequences = [
            (length, tree.map_structure(lambda part, n=n: part[n : n + 1], columns["state_in"]))
            for n, length in enumerate(kept.sum(1).tolist())
            if length
        ]
    if not fragment and ("tau" in settings or "target_network_update_freq" in settings):
        steps = settings.get("n_step", 1) if batch.discounts is None else batch.discounts
        batch.discounts = settings["gamma"] ** (steps * torch.ones(len(batch), dtype=torch.float64))
    return batch
