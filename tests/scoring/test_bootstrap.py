"""The bootstrap against scipy's, against a plain loop, and against the truth of synthetic sets."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from diarkit.scoring import Score
from diarkit.scoring.bootstrap import difference, p_value, relative_gain, resample
from diarkit.scoring.changes import ChangeScore


def scores_of(seconds, rates):
    return [
        Score(time, time * rate / 4, 0, time * rate * 3 / 4, 2, 2, 2 * rate, time, time * (1 - rate), time * 0.9)
        for time, rate in zip(seconds, rates, strict=True)
    ]


def two_systems(size, seed=1, gain=0.01):
    rng = np.random.default_rng(seed)
    seconds, old = rng.uniform(30, 300, size), rng.beta(4, 16, size)
    return seconds, old, old - gain + rng.normal(0, 0.03, size)


def test_intervals_and_the_paired_test_agree_with_scipy():
    seconds, *rates = data = two_systems(40, gain=0.002)
    old, new = resample(*(scores_of(seconds, own) for own in rates), resamples=20_000)

    def statistic(seconds, old, new, axis):
        before, after = (100 * np.average(own, axis, seconds) for own in (old, new))
        return np.array([before, after - before, 100 * (1 - after / before), np.sqrt((1 - before / 100) * 0.9)])

    np.random.seed(5)  # noqa: NPY002 - scipy has renamed its argument for the seed.
    theirs = stats.bootstrap(data, statistic, paired=True, method="percentile", n_resamples=20_000)
    ours = [old.interval("der"), difference(old, new, "der"), relative_gain(old, new, "der"), old.interval("k")]
    for interval, whole, low, high in zip(ours, statistic(*data, 0), *theirs.confidence_interval, strict=True):
        assert interval.value == pytest.approx(whole)
        assert interval[1:] == pytest.approx((low, high), abs=0.025 * (high - low))
    expected = 2 * np.mean(theirs.bootstrap_distribution[1] >= 0)
    assert 0.01 < expected < 0.5
    assert p_value(old, new, "der") == pytest.approx(expected, abs=0.012)


@pytest.mark.parametrize(
    "units_of",
    [lambda n: [f"{n:02}"], lambda n: [f"{n // 3}"], lambda n: [f"{n % 4}", f"{4 + n % 5}"] + ["9"] * (n < 2)],
)
def test_a_plain_loop_with_the_same_draws_gives_the_same_figures(units_of):
    seconds, *rates = two_systems(24)
    systems, units = [scores_of(seconds, own) for own in rates], [units_of(n) for n in range(24)]
    names, rng, pooled = sorted({name for own in units for name in own}), np.random.default_rng(3), []
    for _ in range(200):
        drawn = Counter(names[index] for index in rng.integers(len(names), size=len(names)))
        chosen = [n for n, own in enumerate(units) for _ in range(math.prod(drawn[name] for name in own))]
        if chosen:
            pooled.append([sum((system[n] for n in chosen), Score()) for system in systems])
    old, new = resample(*systems, units=units, resamples=200, seed=3)
    for figure in ("der", "jer", "acp", "asp", "k"):
        expected = np.percentile([getattr(pair[0], figure) for pair in pooled], [2.5, 97.5])
        assert old.interval(figure)[1:] == pytest.approx(expected)
    changes = np.array([after.der - before.der for before, after in pooled])
    assert difference(old, new, "der")[1:] == pytest.approx(np.percentile(changes, [2.5, 97.5]))
    rarer = min(sum(changes < 0), sum(changes > 0))
    assert p_value(old, new, "der") == pytest.approx(2 * (rarer + 1) / (len(changes) + 1))


@pytest.mark.slow
def test_intervals_cover_the_truth_and_equal_systems_are_seldom_told_apart():
    covered = told_apart = 0
    for seed in range(300):
        seconds, *rates = two_systems(50, seed, gain=0)
        old, new = resample(*(scores_of(seconds, own) for own in rates), resamples=300, seed=seed)
        covered += old.interval("der").low < 20 < old.interval("der").high
        told_apart += p_value(old, new, "der") < 0.05
    assert 0.90 < covered / 300 < 0.98
    assert 0.02 < told_apart / 300 < 0.09


@pytest.mark.slow
def test_when_errors_belong_to_speakers_only_drawing_speakers_covers_the_truth():
    covered = Counter()
    for seed in range(100):
        rng = np.random.default_rng(seed)
        calls = np.array([rng.choice(30, 2, replace=False) for _ in range(150)])
        scores = scores_of([60] * 150, rng.uniform(0, 0.2, 30)[calls].sum(axis=1))
        for name, units in (("recordings", None), ("speakers", calls.astype(str).tolist())):
            _, low, high = resample(scores, units=units, resamples=200)[0].interval("der")
            covered[name] += low < 20 < high
    assert covered["recordings"] < 70
    assert covered["speakers"] >= 90


@pytest.mark.parametrize(("size", "units"), [(1, None), (3, [["A", "B"]] * 3)])
def test_one_unit_has_a_figure_but_no_interval(size, units):
    old, new = resample(scores_of([60] * size, [0.2] * size), scores_of([60] * size, [0.1] * size), units=units)
    assert old.interval("der") == pytest.approx((20, math.nan, math.nan), nan_ok=True)
    assert relative_gain(old, new, "der").value == pytest.approx(50)
    assert math.isnan(p_value(old, new, "der"))


def test_three_recordings_prove_little_and_a_system_equals_itself():
    scores = scores_of([60, 70, 80], [0.2, 0.3, 0.4])
    old, same, perfect = resample(scores, scores, scores_of([60, 70, 80], [0] * 3))
    assert (p_value(old, perfect, "der"), p_value(old, same, "der")) == (0.25, 1)
    assert math.isnan(relative_gain(perfect, old, "der").value)


def test_any_additive_score_will_do_and_empty_resamples_are_left_out():
    assert resample([ChangeScore(1, 2, 4), ChangeScore()])[0].interval("precision") == (0.5, 0.5, 0.5)


def test_speakers_who_only_talk_to_each_other_are_one_unit():
    scores = scores_of(*two_systems(9)[:2])
    assert resample(scores, units=[[f"{n}a", f"{n}b"] for n in range(9)]) == resample(scores)
