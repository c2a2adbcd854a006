"""The rows that a library gives the event and benchmark suites."""

from collections.abc import Callable
from dataclasses import dataclass

from rlconform.probe.protocol import BenchRequest, Block, Logs, NumberRequest, Operation
from rlconform.target.interpreter import Target
from rlconform.target.pool import Job

#: The types in which a metric may be reported. The probe's `number_types` makes each.
NUMBER_KINDS = ("float", "numpy_float32", "numpy_float16", "numpy_0d_array", "torch_tensor")
MODES = ("inference", "exploration", "training")


@dataclass(frozen=True)
class Logging:
    """A call that trains, and what it should leave in TensorBoard."""

    via: str
    #: The same in words, as in "Tune".
    through: str
    #: What the library puts before every tag.
    prefix: str
    #: Beginnings of tags that must be there, each with what to do if it is not.
    wanted: dict[str, str]
    needs: tuple[str, ...] = ()


@dataclass(frozen=True)
class ReportedNumber:
    """A metric of one type, given to a library's logger."""

    kind: str
    logger: str
    operation: Operation[NumberRequest, Logs]
    prefix: str
    needs: tuple[str, ...]


@dataclass(frozen=True)
class ForwardPass:
    name: str
    #: Takes the target, the batch's size and the device.
    job: Callable[[Target, int, str], Job[BenchRequest, Block]]
