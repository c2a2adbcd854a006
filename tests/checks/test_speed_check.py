"""The gate on made-up times. Nothing here is timed."""

import math
import random
from dataclasses import replace

import pytest

from rlconform.questions.speed.checks import check_speed
from rlconform.questions.speed.measuring import measure
from rlconform.results.ratios import Speed, summarise, trend


def block(ratio=2.0, scale=1e-5, **more):
    facts = {"compared": 2, "difference": 0.0, "identical": True, "batch": 32, "gpu": ""}
    return facts | {"ours": [[ratio * scale] * 3] * 4, "reference": [[scale] * 5] * 4} | more


def speed(ratio, margin=0.01, hardware="one"):
    low, high = ratio * math.exp(-margin), ratio * math.exp(margin)
    return Speed(ratio, low, high, 1, 1, 10, 1, 6, hardware)


def test_a_ratio_ignores_the_machines_speed_and_single_interruptions():
    blocks = [block(scale=1e-5 * factor) for factor in (1, 1, 1, 1, 3, 9)]
    blocks[0]["ours"] = [[2e-5, 2e-5, 1.0], *blocks[0]["ours"][1:]]
    found = summarise(blocks, "cpu")
    assert (found.low, found.ratio, found.high) == (2, 2, 2)
    assert (found.median_us, found.p99_us, found.throughput) == (20, 1e6, 1.6e6)


def test_the_interval_covers_the_true_ratio_19_times_in_20():
    draw = random.Random(0).lognormvariate
    found = [summarise([block(2 * draw(0, 0.05)) for _ in range(6)], "") for _ in range(1000)]
    assert 930 <= sum(each.low <= 2 <= each.high for each in found) <= 970


@pytest.mark.parametrize(
    ("now", "margin", "found", "verdict"),
    [
        (2.0, 0.01, "unchanged", "pass"),
        (2.12, 0.01, "unchanged", "pass"),
        (2.3, 0.01, "slower", "fail"),
        (2.3, 0.12, "too noisy to say", "not-run"),
        (2.0, 0.2, "too noisy to say", "not-run"),
        (1.7, 0.01, "faster", "pass"),
    ],
)
def test_gate(now, margin, found, verdict):
    assert trend(speed(2.0), speed(now, margin)) == found
    judged = check_speed("It", "its floor", [block()], speed(now, margin), speed(2.0))
    assert (judged.verdict, judged.observed["trend"]) == (verdict, found)
    assert Speed.within(judged.observed) == speed(now, margin)
    assert judged.needs == ("quiet" if verdict == "not-run" else "")


def test_blocks_that_a_neighbour_slowed_are_left_out_of_the_ratio():
    found = summarise([block(2.3, scale=1.5e-5)] * 12 + [block(2.0)] * 12, "cpu")
    assert (found.ratio, found.reference_us, found.blocks) == (2, 10, 24)


@pytest.mark.parametrize(
    ("now", "found"), [(2.0, "unchanged"), (2.3, "too noisy to say"), (3.0, "slower")]
)
def test_an_alarm_needs_more_where_the_reference_ran_at_another_pace(now, found):
    assert trend(speed(2.0), replace(speed(now), reference_us=15)) == found


def test_a_baseline_from_other_hardware_is_flagged():
    judged = check_speed("It", "its floor", [block()], speed(2.0), speed(2.0, hardware="another"))
    assert "other hardware: another, against one" in judged.details["baseline"]


@pytest.mark.parametrize(
    ("facts", "verdict"),
    [
        ({}, "pass"),
        ({"difference": 1e-4, "identical": False}, "pass"),
        ({"difference": 1e-3}, "fail"),
        ({"difference": math.nan}, "fail"),
        ({"compared": 0}, "fail"),
    ],
)
@pytest.mark.parametrize("measured", [None, speed(2.0)])
def test_outputs(facts, verdict, measured):
    judged = check_speed("It", "its floor", [block(), block(**facts)], measured)
    assert judged.verdict == verdict
    assert judged.observed.get("identical", True) is facts.get("identical", True)


@pytest.mark.parametrize(
    ("ratios", "baseline", "blocks"),
    [
        ([2.0], None, 6),
        ([2.0], speed(2.0), 6),
        ([2.4], speed(2.0), 24),
        ([1.75, 2.25, 1.75, 2.25, 1.75, 2.25, 2, 2, 2, 2, 2, 2], speed(2.0), 12),
        ([1.0, 2.0, 4.0], speed(2.0), 24),
        ([1.0, 2.0, 4.0], None, 24),
    ],
)
def test_noise_and_alarms_get_more_blocks(ratios, baseline, blocks):
    assert measure(lambda n, _: block(ratios[n % len(ratios)]), baseline)[1].blocks == blocks


def test_outputs_that_differ_are_not_timed():
    assert measure(lambda *_: block(difference=1.0), None) == ([block(difference=1.0)], None)


def test_shares_are_averaged_over_the_blocks():
    blocks = [block(shares={"forward": share}) for share in (0.2, 0.4)]
    assert check_speed("It", "its floor", blocks, speed(2.0)).observed["shares"] == {"forward": 0.3}
