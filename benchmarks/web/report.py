"""Prints figures, and remembers the targets that they miss."""

from collections.abc import Sequence
from statistics import median, quantiles


def median_and_95th(values: Sequence[float]) -> tuple[float, float]:
    return median(values), quantiles(values, n=20, method="inclusive")[-1]


class Report:
    def __init__(self) -> None:
        self.missed: list[str] = []

    def figure(self, name: str, value: float, unit: str, under: float | None = None) -> None:
        verdict = ""
        if under is not None:
            verdict = f"under {under:g}: {'met' if value < under else 'MISSED'}"
            self.missed += [] if value < under else [name]
        digits = 0 if isinstance(value, int) else 2 if unit == "s" else 1
        print(f"  {name:62}{value:9,.{digits}f} {unit:4}{verdict}".rstrip(), flush=True)
