"""Makes sure that a device works before a case relies on it."""

from __future__ import annotations

from .exceptions import Missing, needing_packages


def require_device(device: str) -> None:
    if device == "cuda":
        with needing_packages("CUDA"):
            import torch
        if not torch.cuda.is_available():
            raise Missing(
                "cuda", "torch sees no CUDA device", "Use a GPU and a CUDA build of torch."
            )
        launch_kernel(device)


def launch_kernel(device: str) -> None:
    """torch calls a GPU available even where its wheel has no kernels for that card."""
    import torch

    try:
        torch.ones(2, device=device).sum().item()
    except Exception as error:
        said = str(error).strip().partition("\n")[0]
        reason = f"torch cannot run a kernel on the GPU: {type(error).__name__}: {said}"
        raise Missing("cuda", reason, "Install a build of torch that supports it.") from error
