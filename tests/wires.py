"""Serving emulated wires to a client in the same process."""

import threading
from contextlib import contextmanager

from robotd.sim.wire_server import WireServer


@contextmanager
def served(wires):
    done = threading.Event()
    with WireServer({str(name): wire for name, wire in wires.items()}) as server:
        thread = threading.Thread(target=server.run, args=(done.is_set,))
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
