"""Says how to compile against the libtorch inside the target's torch wheel."""

from __future__ import annotations

from pathlib import Path

from ..protocol import CompilerFlags
from ..runtime.devices import require_device


def flags(device: str) -> CompilerFlags:
    require_device(device)
    import torch

    home = Path(torch.__file__).parent
    includes = [home / "include", home / "include/torch/csrc/api/include"]
    libraries = ["torch", "torch_cpu", "c10", *(["torch_cuda"] if device == "cuda" else [])]
    standard = "c++14" if torch.__version__.startswith("1.") else "c++20"
    abi = int(torch._C._GLIBCXX_USE_CXX11_ABI)
    return {
        "torch": str(torch.__version__),
        "gpu": torch.cuda.get_device_name() if device == "cuda" else "",
        "compile": [
            f"-std={standard}",
            f"-D_GLIBCXX_USE_CXX11_ABI={abi}",
            *(f"-I{p}" for p in includes),
        ],
        "link": [
            f"-L{home / 'lib'}",
            f"-Wl,-rpath,{home / 'lib'}",
            # Nothing calls into the CUDA library by name; it registers its kernels as it loads.
            *(["-Wl,--no-as-needed"] if device == "cuda" else []),
            *(f"-l{name}" for name in libraries),
        ],
    }
