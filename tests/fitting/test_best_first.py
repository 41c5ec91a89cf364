"""The search with a fixed number of trials."""

from itertools import product

from diarkit.fitting.best_first import best_first

GRID = {"x": range(9), "y": range(7)}


def test_it_spends_its_trials_on_different_points_and_returns_the_best(rng):
    table, tried = rng.random((9, 7)), []

    def cost(point):
        tried.append((point["x"], point["y"]))
        return table[tried[-1]]

    best = best_first(GRID, cost, 20)
    assert len(set(tried)) == len(tried) == 20
    assert table[best["x"], best["y"]] == min(table[point] for point in tried)
    tried.clear()
    best_first(GRID, cost, 1000)
    assert sorted(tried) == list(product(*GRID.values()))


def test_it_follows_a_diagonal_valley_that_a_descent_cannot_enter():
    def cost(point):
        return 5 * abs(point["x"] - point["y"] - 1) + point["x"]

    assert best_first(GRID, cost, 25) == {"x": 1, "y": 0}
