"""An IMPALA whose learner thread falls behind the sampler, as on a busy machine."""

import itertools
import time

from ray.rllib.algorithms.impala.torch.impala_torch_learner import IMPALATorchLearner


class Late(IMPALATorchLearner):
    def build(self):
        super().build()
        update, numbers = self._learner_thread._update_method, itertools.count(1)

        def delayed(**arguments):
            if next(numbers) == 3:  # the one update of the last third
                time.sleep(1.5)
            return update(**arguments)

        self._learner_thread._update_method = delayed
        self._agg_event.wait = lambda: True  # as on Ray 2.49, the sampler does not wait for it


def late(config):
    return config.training(learner_class=Late)


def late_with_no_schedule(config):
    return late(config).training(lr=0.01)
