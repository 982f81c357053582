"""Prints a benchmark's figures as a Markdown table."""

from rich import box
from rich.console import Console
from rich.table import Table


def print_table(headings, rows):
    table = Table(*headings, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(width=200, markup=False).print(table)
