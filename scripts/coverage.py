"""Prints the line coverage of core/ and of each backend and plugin, and fails if one is too low.

Usage: coverage.py BUILD, from the source tree. BUILD/uncovered.txt gets the lines that never ran.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

LEAST_PERCENT = 90


def measure(build: Path) -> tuple[Counter[str], Counter[str]]:
    """For each folder, how many of its lines ran, and how many it has."""
    command = [
        "gcovr",
        str(build),
        "-j",
        str(os.cpu_count()),
        "--filter=(core|sdk|backends|plugins)/",
    ]
    command += [f"--txt={build / 'uncovered.txt'}", f"--json-summary={build / 'coverage.json'}"]
    subprocess.run(command, check=True)
    covered: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for file in json.loads((build / "coverage.json").read_text())["files"]:
        top, below, *_ = Path(file["filename"]).parts
        folder = top if top in ("core", "sdk") else f"{top}/{below}"
        covered[folder] += file["line_covered"]
        total[folder] += file["line_total"]
    return covered, total


def main() -> None:
    covered, total = measure(Path(sys.argv[1]))
    modules = [*Path().glob("backends/*/"), *Path().glob("plugins/*/")]
    too_low = []
    print(f"{'FOLDER':24}{'LINES':>7}{'RUN':>7}{'SHARE':>8}")
    for folder in ["core", "sdk", *sorted(map(str, modules))]:
        percent = 100 * covered[folder] / max(total[folder], 1)
        print(f"{folder:24}{total[folder]:7}{covered[folder]:7}{percent:7.1f}%")
        if percent < LEAST_PERCENT:
            too_low.append(folder)
    if too_low:
        sys.exit(f"coverage: below {LEAST_PERCENT}%: {', '.join(too_low)}")


if __name__ == "__main__":
    main()
