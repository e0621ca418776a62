"""Tables that can be pasted into the docs, printed a row at a time."""


def print_head(*names):
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_target(name, measured, limit, unit=""):
    verdict = "met" if measured <= limit else "**missed**"
    print_row(name, f"{limit:g}{unit}", f"{measured:.3g}{unit}", verdict)


def print_targets(targets):
    print_head("Target", "At most", "Measured", "")
    for target in targets:
        print_target(*target)
