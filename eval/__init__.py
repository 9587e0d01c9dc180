"""Scoring: benchmarks, protocols, the checkpoint watcher, baselines and reports."""
