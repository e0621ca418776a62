"""Nothing but the wait for each deadline. What this misses, the computer has missed."""

import time

from benchmarks.peers.harness import Job
from robotd.runtime.realtime import go_realtime

if __name__ == "__main__":
    job = Job()
    go_realtime()
    job.run(lambda: (time.monotonic(), True, 0.0), absolute=True)
