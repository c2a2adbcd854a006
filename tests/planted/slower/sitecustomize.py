"""With this folder on PYTHONPATH, an RLModule's forward_inference in a probe takes 15% longer."""

import os
from time import perf_counter

FACTOR = float(os.environ.get("PLANTED_SLOWDOWN", "1.15"))


def slow_down(module):
    real = module.TorchRLModule.forward_inference

    def forward_inference(self, batch):
        start = perf_counter()
        result = real(self, batch)
        end = start + FACTOR * (perf_counter() - start)
        while perf_counter() < end:
            pass
        return result

    module.TorchRLModule.forward_inference = forward_inference


if "RLCONFORM_COLD" in os.environ:
    from rlconform_probe.runtime.patching import after_import

    after_import("ray.rllib.core.rl_module.torch.torch_rl_module", slow_down)
