"""An IMPALA whose learner thread falls behind the sampler, as on a busy machine."""

import time

from ray.rllib.algorithms.impala.torch.impala_torch_learner import IMPALATorchLearner


class Late(IMPALATorchLearner):
    updates = 0

    def compute_gradients(self, *arguments, **keywords):
        self.updates += 1
        if self.updates == 3:  # the one update of the last third
            time.sleep(1.5)
        return super().compute_gradients(*arguments, **keywords)


def late(config):
    return config.training(learner_class=Late)


def late_with_no_schedule(config):
    return late(config).training(lr=0.01)
