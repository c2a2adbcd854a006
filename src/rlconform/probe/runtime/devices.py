"""Runs an operation on the device that it asks for: the CPU, CUDA, or the simulated one."""

from __future__ import annotations

import contextlib
import sys
from typing import Any, Iterator, Mapping

from ..protocol import SIMULATED, SIMULATED_TYPE, NoFacts
from .exceptions import Missing, in_one_line, needing_packages


def torch_name(device: str) -> str:
    return f"{SIMULATED_TYPE}:0" if device == SIMULATED else device


def name_of(device: Any) -> str:
    """A device of torch, as the facts name it."""
    return SIMULATED if device.type == SIMULATED_TYPE else str(device)


def asked_for(arguments: Mapping[str, Any]) -> str:
    recipe = arguments.get("subject", arguments).get("recipe", {})
    return recipe.get("device") or arguments.get("device") or "cpu"


def require_device(device: str) -> None:
    if device == "cuda":
        with needing_packages("CUDA"):
            import torch
        if not torch.cuda.is_available():
            raise Missing(
                "cuda", "torch sees no CUDA device", "Use a GPU and a CUDA build of torch."
            )
        launch_kernel(device)


def require_cuda() -> NoFacts:
    require_device("cuda")
    return {}


def launch_kernel(device: str) -> None:
    """torch calls a GPU available even where its wheel has no kernels for that card.

    This also starts cuBLAS, before an older RLlib can give it an invalid workspace setting.
    """
    import torch

    strict = torch.are_deterministic_algorithms_enabled()
    try:
        torch.use_deterministic_algorithms(True)  # only then does an older torch read the setting
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).sum().item()
    except Exception as error:
        said = str(error).strip().partition("\n")[0]
        reason = f"torch cannot run a kernel on the GPU: {type(error).__name__}: {said}"
        raise Missing("cuda", reason, "Install a build of torch that supports it.") from error
    finally:
        torch.use_deterministic_algorithms(strict)


def cuda_is_broken() -> bool:
    """After an assertion on the device, every later call in this process fails."""
    torch = sys.modules.get("torch")
    try:
        if torch and torch.cuda.is_initialized():
            torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False


@contextlib.contextmanager
def _simulated() -> Iterator[None]:
    with needing_packages("The simulated device"):
        import torch
    empty = torch.empty(1)
    # The simulation marks a storage with an attribute, which lasts only from torch 2.1 on.
    if not (
        hasattr(empty, "untyped_storage") and empty.untyped_storage() is empty.untyped_storage()
    ):
        reason = f"torch {torch.__version__} is too old for the simulated device"
        raise Missing(SIMULATED, reason, "Use a later torch.")
    from .simulated import simulating

    try:
        with simulating():
            yield
    except (RuntimeError, NotImplementedError, ImportError, AttributeError) as error:
        if not any(word in str(error).lower() for word in (SIMULATED_TYPE, "privateuse1")):
            raise
        reason = f"the simulated device lacks an operator: {in_one_line(error)[:200]}"
        raise Missing(SIMULATED, reason, "Run the case on a GPU.") from error


@contextlib.contextmanager
def _in_float32() -> Iterator[None]:
    """cuDNN's default, TF32, keeps 10 bits, which is too few to compare with a reference."""
    cudnn = sys.modules["torch"].backends.cudnn
    usual, cudnn.allow_tf32 = cudnn.allow_tf32, False
    try:
        yield
    finally:
        cudnn.allow_tf32 = usual


@contextlib.contextmanager
def using(device: str) -> Iterator[set[str]]:
    """For CUDA or the simulated device. Yields the devices of the weights that optimizers step."""
    seen: set[str] = set()

    def note(optimizer: Any, *_: Any) -> None:
        seen.update(name_of(w.device) for group in optimizer.param_groups for w in group["params"])

    require_device(device)
    with contextlib.ExitStack() as stack:
        stack.enter_context(_simulated() if device == SIMULATED else _in_float32())
        hooks = sys.modules["torch.optim.optimizer"]
        if hasattr(hooks, "register_optimizer_step_pre_hook"):
            stack.enter_context(hooks.register_optimizer_step_pre_hook(note))
        yield seen
