"""A benchmark's result, as Markdown and as JSON."""

import json
from dataclasses import asdict, dataclass, field
from statistics import geometric_mean


@dataclass
class Row:
    name: str
    group: str
    values: dict[str, float | None]  # None after an error; absent where a column does not apply
    samples: dict[str, dict[str, list[float]]] = field(default_factory=dict)


@dataclass
class Table:
    title: str
    method: str
    headings: list[str]  # of a row's name and group
    rows: list[Row]
    charted: list[str]  # columns that hold ratios
    errors: list[str]
    setting: str = ""  # versions and machine

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1) + "\n"

    @staticmethod
    def from_json(text: str) -> "Table":
        fields = json.loads(text)
        return Table(**{**fields, "rows": [Row(**row) for row in fields["rows"]]})

    def to_markdown(self) -> str:
        columns = list(dict.fromkeys(column for row in self.rows for column in row.values))
        grid = [[*self.headings, *columns], ["---", "---", *["---:"] * len(columns)]]
        for row in self.rows:
            figures = [figure(row.values[c]) if c in row.values else "" for c in columns]
            grid.append([row.name, row.group, *figures])
        table = "\n".join(f"| {' | '.join(cells)} |" for cells in grid)
        errors = [f"ERROR {error}" for error in self.errors]
        return "\n\n".join([f"### {self.title}", table, f"{self.method} {self.setting}", *errors])


def figure(value: float | None) -> str:
    if value is None:
        return "error"
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def geomean(ratios: list[float | None]) -> float | None:
    """None if any ratio is missing, since a mean of the survivors would flatter."""
    return None if None in ratios else geometric_mean(filter(None, ratios))
