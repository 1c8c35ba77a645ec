"""The table of results, in Markdown."""

import math
import os
import platform
from pathlib import Path
from typing import Any

import targets
from catalogue import Case, Figures


def rounded(value: float) -> str:
    """To three digits, or to a whole number."""
    if value == 0 or not math.isfinite(value):
        return f"{value:.0f}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def circumstances(scale: float, seed: int) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    kernel = ".".join(platform.release().split(".")[:2])
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores ({model}), {memory:.0f} GB, Linux {kernel}. Scale {scale:g}, seed {seed}."


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |".replace("|  ", "| ")


class Table:
    def __init__(self, nomad_version: str | None) -> None:
        self.nomad_version = nomad_version
        self.results: dict[str, Any] = {}
        self.failed: list[str] = []
        self.met: dict[str, bool] = {}

    def head(self) -> str:
        numbers = ["Troupe", *([self.nomad_version, "Ratio"] if self.nomad_version else []), "Target"]
        return f"{row('Case', 'Figure', *numbers)}\n|---|---|{'---:|' * len(numbers)}"

    def add(self, case: Case, ours: Figures | None, theirs: Figures | None, seconds: float) -> str:
        """Returns the case's rows. None stands for a run that failed."""
        self.results[case.name] = {"troupe": ours, "nomad": theirs, "seconds": round(seconds, 1)}
        title = f"`{case.name}`: {case.about}"
        if ours is None or theirs is None:
            self.failed.append(case.name)
        if ours is None:
            return row(title, "", "failed")
        rows = []
        for name, value in ours.items():
            cells = self._cells(f"{case.name}.{name}", value, (theirs or {}).get(name), theirs is None)
            rows.append(row("" if rows else title, f"`{name}`", *cells))
        return "\n".join(rows)

    def _cells(self, figure: str, ours: float, theirs: float | None, they_failed: bool) -> list[str]:
        beside, target = ["failed" if they_failed else "", ""] if self.nomad_version else [], ""
        if theirs is not None:
            ratio = targets.ratio(figure, ours, theirs)
            beside = [rounded(theirs), rounded(ratio)]
            if wanted := targets.wanted_ratio(figure, self.nomad_version or ""):
                self.met[figure], target = ratio >= wanted, f"{wanted:.3g}x"
        if figure in targets.BOUNDS:
            bound = targets.BOUNDS[figure]
            self.met[figure], target = targets.ratio(figure, ours, bound) >= 1, f"{bound:,g}"
        return [rounded(ours), *beside, target + ("" if self.met.get(figure, True) else " **missed**")]

    def verdict(self) -> str:
        missed = [figure for figure, met in self.met.items() if not met]
        sentences = [
            f"{len(self.met) - len(missed)} of {len(self.met)} targets are met." if self.met else "",
            f"Missed: {', '.join(missed)}." if missed else "",
            f"Failed: {', '.join(self.failed)}." if self.failed else "",
            "" if self.nomad_version else "Give Nomad's path to see the ratios.",
        ]
        return " ".join(filter(None, sentences))
