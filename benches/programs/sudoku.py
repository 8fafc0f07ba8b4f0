# category: search
"""Sudoku by constraint propagation over sets of candidates, then backtracking."""

from collections.abc import Iterator

Cell = tuple[int, int]
Candidates = dict[Cell, set[int]]

CELLS: list[Cell] = [(row, column) for row in range(9) for column in range(9)]


class Contradiction(Exception):
    pass


def all_units() -> Iterator[list[Cell]]:
    for n in range(9):
        yield [(n, column) for column in range(9)]
        yield [(row, n) for row in range(9)]
        top, left = divmod(n, 3)
        yield [(top * 3 + r, left * 3 + c) for r in range(3) for c in range(3)]


UNITS = list(all_units())
PEERS = {
    cell: sorted({other for unit in UNITS if cell in unit for other in unit} - {cell})
    for cell in CELLS
}


def place(grid: Candidates, cell: Cell, digit: int) -> None:
    pending = [(cell, digit)]
    while pending:
        cell, digit = pending.pop()
        if digit not in grid[cell]:
            raise Contradiction(cell)
        grid[cell] = {digit}
        for peer in PEERS[cell]:
            options = grid[peer]
            if digit in options:
                options.remove(digit)
                if not options:
                    raise Contradiction(peer)
                if len(options) == 1:
                    pending.append((peer, min(options)))


def place_hidden_singles(grid: Candidates) -> bool:
    progress = False
    for unit in UNITS:
        for digit in range(1, 10):
            homes = [cell for cell in unit if digit in grid[cell]]
            if not homes:
                raise Contradiction(digit)
            if len(homes) == 1 and len(grid[homes[0]]) > 1:
                place(grid, homes[0], digit)
                progress = True
    return progress


class Solver:
    def __init__(self) -> None:
        self.guesses = 0

    def solve(self, puzzle: str) -> str:
        grid = {cell: set(range(1, 10)) for cell in CELLS}
        for cell, char in zip(CELLS, puzzle, strict=True):
            if char.isdigit():
                place(grid, cell, int(char))
        solved = self.search(grid)
        return "".join(str(min(solved[cell])) for cell in CELLS)

    def search(self, grid: Candidates) -> Candidates:
        while place_hidden_singles(grid):
            pass
        undecided = [cell for cell, options in grid.items() if len(options) > 1]
        if not undecided:
            return grid
        choice = min(undecided, key=lambda cell: len(grid[cell]))
        for digit in sorted(grid[choice]):
            self.guesses += 1
            attempt = {cell: options.copy() for cell, options in grid.items()}
            try:
                place(attempt, choice, digit)
                return self.search(attempt)
            except Contradiction:
                continue
        raise Contradiction(choice)


def make_puzzle(seed: int) -> str:
    """A full grid with relabelled digits, of which about a third are kept."""
    chars = []
    state = seed
    for row, column in CELLS:
        digit = (row * 3 + row // 3 + column + seed) % 9 + 1
        state = (state * 1103515245 + 12345) % 2**31
        chars.append(str(digit) if state // 65536 % 100 < 33 else ".")
    return "".join(chars)


def run() -> tuple[int, int]:
    solver = Solver()
    total = sum(int(solver.solve(make_puzzle(seed))[:9]) for seed in range(36))
    return total, solver.guesses
