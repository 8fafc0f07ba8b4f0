"""Levenshtein distance."""


def edit_distance(first: str, second: str) -> int:
    """The fewest insertions, deletions and replacements that turn `first` into `second`."""
    costs = list(range(len(second) + 1))
    for i in range(len(first)):
        diagonal = costs[0]
        costs[0] = i + 1
        for j in range(len(second)):
            replace = diagonal if first[i] == second[j] else diagonal + 1
            diagonal = costs[j + 1]
            costs[j + 1] = min(replace, diagonal + 1, costs[j] + 1)
    return costs[-1]
