"""Benchmarks. A workload imports tailproof only when it is set up, so that asv can list them all on any commit."""
