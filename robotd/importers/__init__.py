"""Trainers' exports to manifests. No file's code is ever run."""
