"""A search of a grid with a fixed number of trials, so that different systems can be tuned equally hard."""

from collections.abc import Callable, Iterator, Mapping, Sequence

Grid = Mapping[str, Sequence[float]]
Point = dict[str, float]


def best_first(grid: Grid, cost: Callable[[Point], float], trials: int) -> Point:
    """Start in the middle, and always try a neighbour of the best point that still has an untried one.

    Unlike a descent, this goes on past a local minimum, until the trials or the points run out.
    """

    def point_at(place: tuple[int, ...]) -> Point:
        return {name: grid[name][index] for name, index in zip(grid, place, strict=True)}

    def neighbours(place: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        for axis, values in enumerate(grid.values()):
            for index in (place[axis] - 1, place[axis] + 1):
                if 0 <= index < len(values):
                    yield (*place[:axis], index, *place[axis + 1 :])

    costs: dict[tuple[int, ...], float] = {}
    place: tuple[int, ...] | None = tuple(len(values) // 2 for values in grid.values())
    while place is not None and len(costs) < trials:
        costs[place] = cost(point_at(place))
        ranked = sorted(costs, key=costs.__getitem__)
        place = next((near for tried in ranked for near in neighbours(tried) if near not in costs), None)
    return point_at(min(costs, key=costs.__getitem__))
