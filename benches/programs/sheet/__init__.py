# category: package
"""A spreadsheet in several modules: formulas are parsed, linked and recalculated after edits."""

from sheet.cells import parse_address
from sheet.workbook import Workbook

ROWS = 120


def run() -> tuple[float, int, int]:
    book = Workbook()
    book.enter("H1", "0.2")
    for row in range(1, ROWS + 1):
        book.enter(f"A{row}", str(row % 17 + 1))
        book.enter(f"B{row}", f"{row * 7 % 23}.5")
        book.enter(f"C{row}", f"=A{row} * B{row}")
        book.enter(f"D{row}", f"=IF(C{row} > 100, C{row} * (1 - H1), C{row})")
        book.enter(f"E{row}", f"=D{row} + E{row - 1}" if row > 1 else "=D1")
        book.enter(f"F{row}", f"=AVERAGE(D{max(1, row - 6)}:D{row}) / (A{row} - 3)")
    book.enter("H2", f"=SUM(D1:D{ROWS}) - MAX(C1:C{ROWS}) + E{ROWS}")
    total = 0.0
    errors = 0
    for edit in range(280):
        if edit % 5 == 0:
            book.enter("H1", f"0.{edit % 7 + 1}")
        else:
            book.enter(f"A{edit * 31 % ROWS + 1}", str(edit % 13))
        errors += book.recalculate()
        total += book.value(parse_address("H2"))
    return round(total, 4), errors, book.evaluations
