"""Timings, side by side with the peers. Run `make benchmarks` on an otherwise idle machine."""
