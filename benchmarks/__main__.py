"""Run the named benchmarks, or all of them, and store a table for each in results/."""

import sys
from pathlib import Path

import pandas as pd

from . import accuracy, reductions

RESULTS = Path(__file__).parent / "results"
BENCHMARKS = {"methods": reductions.methods, "coverage": accuracy.coverage}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        table = pd.DataFrame(BENCHMARKS[name]())
        table.to_csv(RESULTS / f"{name}.csv", index=False, float_format="%.4g")
        print(f"\n{name}\n{table.to_string(index=False)}", flush=True)
