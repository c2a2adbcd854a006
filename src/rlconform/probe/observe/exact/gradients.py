"""Compares what each optimizer got with the gradient of the published rule."""

from __future__ import annotations

import collections
import itertools
from typing import Any, Sequence

import torch

from ...protocol.exact import TOLERANCE
from ..rules.rule import Term
from .draws import Noise, NotDrawn
from .explaining import explain
from .recording import OptimizerStep, Recording, Update
from .tally import Tally

#: A tensor's error is measured against its own gradient, or at least this share of the whole.
_SMALLEST_SHARE = 0.02
_NO_GRADIENT = 1e-6


def _errors(found: Sequence[Any], right: Sequence[Any]) -> list[float]:
    least = max(_SMALLEST_SHARE * float(_joined(right).norm()), _NO_GRADIENT / TOLERANCE)
    errors = [float((a - b).norm()) / max(float(b.norm()), least) for a, b in zip(found, right)]
    return [error if error == error else float("inf") for error in errors]


def _joined(tensors: Sequence[Any]) -> Any:
    return torch.cat([tensor.reshape(-1) for tensor in tensors])


class StepGradient:
    """One optimizer step. Called with some mistakes, it gives the error that is left."""

    def __init__(
        self,
        recording: Recording,
        update: Update,
        step: OptimizerStep,
        likely_order: dict[str, int],
    ) -> None:
        """All steps share `likely_order`, which is the order of the draws that has last fitted."""
        self._likely_order = likely_order
        self._recording, self._update, self._step = recording, update, step
        self.names, self.found = list(step.gradients), list(step.gradients.values())
        self.where = f"update {update.number}"
        if len(recording.training.optimizers) > 1:
            self.where += f", for the {step.optimizer}'s optimizer"
        self._known: dict[tuple[str, ...], tuple[float, Noise]] = {}

    def terms(self, mistakes: Sequence[str], noise: Noise) -> list[Term]:
        training, update = self._recording.training, self._update
        rule = update.rule.with_mistakes(mistakes)
        weights = self._step.weights if training.steps_in_turn else update.weights
        self._recording.load(weights, rule.training_mode, rule.target_training_mode)
        return list(rule.terms(training.networks, update.batch, noise))

    def gradient(self, terms: Sequence[Term]) -> list[Any]:
        """The gradient of each weight of this step. None for one that no term reaches."""
        weights_of = self._recording.training.networks.parts
        weights = [self._recording.tensors[name] for name in self.names]
        total: dict[int, Any] = {}
        # An optimizer may also hold a shared layer, which only another part trains.
        parts, own_part = {term.trains for term in terms}, self._step.optimizer
        is_named = own_part in weights_of and "all" not in parts
        for part in parts & {own_part} if is_named else parts:
            trained = set(map(id, weights_of.get(part, weights)))
            own = [w for w in weights if id(w) in trained and w.requires_grad]
            loss: Any = sum(term.loss for term in terms if term.trains == part)
            if own and loss.requires_grad:
                gradients = torch.autograd.grad(loss, own, retain_graph=True, allow_unused=True)
                for weight, gradient in zip(own, gradients):
                    if gradient is not None:
                        total[id(weight)] = gradient + total.get(id(weight), 0)
        return [total.get(id(weight)) for weight in weights]

    def _gradient_or_zeros(self, terms: Sequence[Term]) -> list[Any]:
        pairs = zip(self.gradient(terms), self.found)
        return [torch.zeros_like(found) if right is None else right for right, found in pairs]

    def right(self, mistakes: Sequence[str], noise: Noise) -> list[Any]:
        return self._update.rule.with_mistakes(mistakes).clipped(
            self._gradient_or_zeros(self.terms(mistakes, noise))
        )

    def _best(self, mistakes: Sequence[str]) -> tuple[float, Noise]:
        """The smallest error over the orders of the library's random draws, and that order."""
        if (key := tuple(mistakes)) not in self._known:
            first, tried = Noise(self._update.draws, dict(self._likely_order)), []
            # The orders are known only once the first has been used.
            for noise in itertools.chain([first], first.other_orders()):
                tried.append((max(_errors(self.found, self.right(mistakes, noise))), noise))
                if tried[-1][0] <= TOLERANCE:
                    self._likely_order.update(noise.order)
                    break
            self._known[key] = min(tried, key=lambda pair: pair[0])
        return self._known[key]

    def __call__(self, mistakes: Sequence[str]) -> float:
        return self._best(mistakes)[0]

    def difference(self, mistakes: Sequence[str]) -> tuple[str, Any, Any]:
        """The weight whose gradient is furthest off, with what was found and what is right."""
        right = self.right(mistakes, self._best(mistakes)[1])
        errors = _errors(self.found, right)
        worst = errors.index(max(errors))
        return f"{self.names[worst]} in {self.where}", self.found[worst], right[worst]

    def accumulation(self, steps: list[StepGradient], mistakes: Sequence[str]) -> str:
        """Names the cause if this gradient is the right one plus its optimizer's last one."""
        earlier = [other for other in steps[: steps.index(self)] if other.names == self.names]
        if not earlier:
            return ""
        rule = self._update.rule.with_mistakes(mistakes)
        fresh = self._gradient_or_zeros(self.terms(mistakes, self._best(mistakes)[1]))
        total = rule.clipped([new + old for new, old in zip(fresh, earlier[-1].found)])
        fits = max(_errors(self.found, total)) <= TOLERANCE
        return "the last step's gradient is not cleared" if fits else ""

    def term_at_fault(self, mistakes: Sequence[str]) -> str:
        """Fits a factor to each term. Failing that, names those that reach the wrong weights."""
        noise = self._best(mistakes)[1]
        terms = {term.name: self._gradient_or_zeros([term]) for term in self.terms(mistakes, noise)}
        terms = {name: gradient for name, gradient in terms.items() if _joined(gradient).any()}
        if not terms or not _joined(self.found).isfinite().all():
            return ""
        columns = torch.stack([_joined(gradient) for gradient in terms.values()], 1)
        factors = torch.linalg.pinv(columns) @ _joined(self.found)
        fitted = [sum(f * g for f, g in zip(factors, parts)) for parts in zip(*terms.values())]
        left = _errors(self.found, fitted)
        if max(left) <= TOLERANCE:
            limit, length = self._update.rule.gradient_limit or 0, _joined(self.found).norm()
            if abs(length - limit) < TOLERANCE * limit:  # clipping has scaled every term alike
                usual = max(
                    factors, key=lambda f: (f > TOLERANCE, _count_near(factors, f), -abs(f - 1))
                )
                factors = factors / abs(usual)
            wrong = {name: float(f) for name, f in zip(terms, factors) if abs(f - 1) > 0.01}
            return ", and ".join(_with_factor(name, factor) for name, factor in wrong.items())
        reaching = [
            name
            for name, gradient in terms.items()
            if any(part.any() and error > TOLERANCE for part, error in zip(gradient, left))
        ]
        return f"cause unknown, within the {' or the '.join(reaching)}" if reaching else ""


def _count_near(factors: Any, factor: Any) -> int:
    return int(((factors - factor).abs() < 0.01 * abs(factor)).sum())


def _with_factor(term: str, factor: float) -> str:
    if abs(factor) < 0.01:
        return f"the {term} is missing"
    if abs(factor + 1) < 0.01:
        return f"the {term} has the wrong sign"
    return f"the {term} has {factor:.3g} times its weight"


def step_gradients(recording: Recording) -> list[StepGradient]:
    steps = [(update, step) for update in recording.updates for step in update.steps]
    order: dict[str, int] = {}
    return [
        StepGradient(recording, update, step, order) for update, step in steps if step.gradients
    ]


def compare_gradients(recording: Recording, tally: Tally) -> list[str]:
    """Returns the usual mistakes that the library makes."""
    steps = step_gradients(recording)
    try:
        mistakes, unexplained = explain(steps, type(recording.updates[0].rule).mistakes())
        # With the mistakes, since a step that does not fit tries every order of its draws.
        errors = [step(mistakes) for step in steps]
    except NotDrawn as missing:
        shapes = {draw.kind.shape for draw in recording.updates[0].draws}
        found = f"drawn in the shapes {sorted(shapes)}" if shapes else "not drawn"
        right = f"drawn independently for each row, in the shape {missing}"
        tally.mismatch("update's noise", "update 1", found, right)
        return []
    for error in errors:
        if error <= TOLERANCE:
            tally.match("gradient", error)
    for mistake in mistakes:
        others = [other for other in mistakes if other != mistake]
        shown_by = next((step for step in steps if step(others) > TOLERANCE), steps[0])
        tally.mismatch("gradient", *shown_by.difference(()), mistake)
    if unexplained:
        cause = unexplained.accumulation(steps, mistakes) or unexplained.term_at_fault(mistakes)
        tally.mismatch("gradient", *unexplained.difference(mistakes), cause)
    _compare_idle_weights(recording, steps, tally)
    return mistakes


def _compare_idle_weights(recording: Recording, steps: list[StepGradient], tally: Tally) -> None:
    """Each weight that the loss reaches is in an optimizer, and gets a gradient at some time."""
    update = recording.updates[0]
    largest: dict[str, float] = collections.defaultdict(float)
    for step in steps:
        for name, gradient in zip(step.names, step.found):
            largest[name] = max(largest[name], float(gradient.abs().max()))
    everything = update.steps[-1]._replace(optimizer="", gradients=update.weights)
    whole = StepGradient(recording, update, everything, {})
    reached = whole.gradient(whole.terms((), Noise(update.draws)))
    for name, gradient in zip(whole.names, reached):
        if gradient is None:
            continue
        if name not in largest:
            tally.mismatch("trained weight", name, "in no optimizer that steps", "trained")
        elif gradient.dim() > 1:  # a bias before a batch norm or a softmax may rightly get none
            holds = largest[name] > _NO_GRADIENT
            tally.expect("trained weight", holds, name, "given no gradient at all", "trained")


def compare_steps(recording: Recording, tally: Tally) -> None:
    """Each optimizer steps as often as it should, at its rate, and moves its weights."""
    updates, training = recording.updates, recording.training
    for update in updates:
        for step in update.steps:
            where = f"the {step.optimizer}'s optimizer in update {update.number}"
            holds = abs(step.rate - step.right_rate) <= TOLERANCE * step.right_rate
            tally.expect("learning rate", holds, where, step.rate, step.right_rate)
            if step.rate and any(gradient.any() for gradient in step.gradients.values()):
                tally.expect("optimizer step", step.moves_weights, where, "idle", "a change")
    for name in training.optimizers:
        numbers = [u.number for u in updates for step in u.steps if step.optimizer == name]
        gaps = sorted({later - earlier for earlier, later in zip(numbers, numbers[1:])})
        delay = training.delays.get(name, 1)
        holds = gaps == [delay] and len(numbers) >= len(updates) // delay
        found = f"made in the updates {numbers[:6]}" if numbers else "never made"
        right = f"made once in {delay} updates" if delay > 1 else "made once in each update"
        mistake = "the policy delay is not kept" * (delay > 1 and bool(numbers))
        tally.expect("optimizer step", holds, f"the {name}'s optimizer", found, right, mistake)
