"""One module a format. Each has `read(run, answers)`, which returns an `Export`."""
