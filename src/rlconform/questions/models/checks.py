"""Is a model sound: does it read each part of an observation, act as it trains, and learn?"""

from dataclasses import replace

from rlconform.core.raised import is_refusal, judge_error, nan_in_weights, out_of_time
from rlconform.core.verdict import Judgement, Verdict, not_run
from rlconform.probe.protocol import Model
from rlconform.probe.protocol.setups import EXAMINATION
from rlconform.questions.models.behaviour_checks import Fault, covered, faults
from rlconform.questions.models.leaf_checks import LeafReading, Reading, read_leaves

#: A larger model is not trained: with gradients and Adam's state it takes over 8 GB.
MOST_PARAMETERS = 500_000_000
_TRAINING_BYTES_PER_PARAMETER = 16


def _is_too_large(facts: Model) -> bool:
    return "policies" not in facts and (facts["parameters"] or 0) > MOST_PARAMETERS


def _has_no_learner(facts: Model) -> bool:
    """One policy of several may be frozen, but not all of them."""
    told = [each.get("behaviour", {}).get("trainable") for each in policy_models(facts)]
    return "agents" not in facts.get("behaviour", {}) and False in told and True not in told


def policy_models(facts: Model) -> list[Model]:
    """The facts of each policy, also where there is only one."""
    return list(facts.get("policies", {"": facts}).values())


def fault_codes(facts: Model) -> set[str]:
    """The codes of the faults of behaviour, in all policies."""
    return {fault.code for model in policy_models(facts) for fault in faults(model)}


def read_model(facts: Model) -> Reading:
    """A fault of behaviour outranks an error, because it may be the error's cause."""
    if fault_codes(facts):
        return Reading.FAULTY
    if error := facts.get("error"):
        return Reading.UNSUPPORTED if is_refusal(error) else Reading.CRASH
    if _what_stopped("", facts):
        return Reading.CRASH
    found = [read_model(policy) for policy in facts.get("policies", {}).values()]
    found += [leaf.reading for leaf in read_leaves(facts["leaves"])]
    return max(found, key=list(Reading).index, default=Reading.OK)


def check_model(name: str, facts: Model) -> Judgement:
    return _judge_policies(name, facts) if "policies" in facts else _judge(name, facts)


def _observed(reading: Reading, facts: Model, encoders: dict[str, str]) -> dict[str, object]:
    model, parameters = facts["model"], facts["parameters"]
    return {"reading": str(reading), "model": model, "parameters": parameters, "encoders": encoders}


def _judge_policies(name: str, facts: Model) -> Judgement:
    reading, policies = read_model(facts), facts["policies"]
    each = {policy: _judge(f"{name}'s policy {policy}", one) for policy, one in policies.items()}
    encoders = {
        f"{policy} {path}": encoder
        for policy, judgement in each.items()
        for path, encoder in judgement.observed["encoders"].items()
    }
    observed = _observed(reading, facts, encoders)
    notes = [judgement.details.get("notes") for judgement in each.values()]
    details = {"notes": "\n".join(dict.fromkeys(filter(None, notes)))}
    if reading is Reading.OK:
        message = "ok: " + " ".join(one.message.removeprefix("ok: ") for one in each.values())
        return Judgement(Verdict.PASS, message, details=details, observed=observed)
    blamed = [policy for policy, one in policies.items() if read_model(one) is reading]
    errors = [_failure(name, facts)] if facts.get("error") else []
    if not blamed or (errors and reading is not Reading.FAULTY):
        return replace(_failure(name, facts).beside([*each.values()]), observed=observed)
    worst = each[blamed[0]]
    others = [one.message for one in each.values() if one is not worst and one.code]
    also = "\n".join(filter(None, [worst.details.get("also"), *others]))
    worst = worst.beside([*each.values(), *errors])
    return replace(worst, details={**worst.details, **details, "also": also}, observed=observed)


def _judge(name: str, facts: Model) -> Judgement:
    reading, leaves = read_model(facts), read_leaves(facts["leaves"])
    observed = _observed(reading, facts, {leaf.path: leaf.encoder for leaf in leaves})
    notes = {"notes": "\n".join(leaf.note for leaf in leaves if leaf.note)}
    if reading is not Reading.OK:
        found = _failure(name, facts)
        return replace(found, details={**found.details, **notes}, observed=observed)
    routes = ", ".join(f"{leaf.path} to {leaf.encoder}" for leaf in leaves)
    parts = [f"{name} sends {routes}" if routes else f"{name} has no layers to follow"]
    parts += covered(facts["behaviour"]) if "behaviour" in facts else []
    return Judgement(Verdict.PASS, f"ok: {'; '.join(parts)}.", details=notes, observed=observed)


def _failure(name: str, facts: Model) -> Judgement:
    """Lists faults of behaviour first, then what stopped the training, then the faulty leaves."""
    details = {"model": f"{facts['model']}, {facts['parameters'] or 0:,} parameters"}

    def judged(reading: Reading, found: Fault | LeafReading, evidence: str = "") -> Judgement:
        return Judgement(
            Verdict.FAIL,
            f"{reading}: in {name}, {found.message}.",
            cause=found.cause,
            fix=found.fix,
            details=details,
            code=found.code,
            evidence=evidence,
        )

    wrong = faults(facts)
    leaves = [leaf for leaf in read_leaves(facts["leaves"]) if leaf.reading is not Reading.OK]
    leaves.sort(key=lambda leaf: -list(Reading).index(leaf.reading))
    stopped = _what_stopped(name, facts)
    symptoms = [judged(Reading.FAULTY, fault) for fault in wrong]
    symptoms += [stopped] if stopped else []
    symptoms += [judged(leaf.reading, leaf, leaf.path) for leaf in leaves]
    first = symptoms[0].beside(symptoms)
    if not wrong:
        return first
    also = [*(fault.message for fault in wrong[1:]), *(leaf.message for leaf in leaves)]
    also += [judge_error(facts["error"]).message] if facts.get("error") else []
    return replace(first, details={**details, "also": "\n".join(also)})


def _what_stopped(name: str, facts: Model) -> Judgement | None:
    """Why the model was not trained and examined to the end."""
    error = facts.get("error")
    if error and error["stage"] == EXAMINATION and judge_error(error).code != "misplaced":
        message = (
            f"{name} runs, but rlconform's experiments on its model end in an error at "
            f"{error['file']}:{error['line']}. {error['type']}: {error['message']}"
        )
        return not_run("examination", message).judgement
    if error:
        return judge_error(error)
    if facts.get("cut_short"):
        return out_of_time(name, trained=False)
    if _is_too_large(facts):
        count = facts["parameters"] or 0
        message = (
            f"crash: {name}'s model has {count:,} parameters and would take "
            f"{count * _TRAINING_BYTES_PER_PARAMETER / 1e9:.0f} GB to train, but should have at "
            f"most {MOST_PARAMETERS:,}."
        )
        fix = "Make the encoder's output smaller."
        return Judgement(Verdict.CRASH, message, fix=fix, code="too-large")
    if weight := facts.get("nan_in"):
        return nan_in_weights(name, weight)
    if facts["trained"] is False or _has_no_learner(facts):
        message = (
            f"crash: a training step leaves {name}'s weights as they are, but should move them."
        )
        return Judgement(Verdict.CRASH, message, code="does-not-learn")
    return None
