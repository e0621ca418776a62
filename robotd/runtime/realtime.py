"""Asks the system not to get in the loop's way. Whatever it refuses is done without."""

import ctypes
import gc
import os
import resource
import sys
from contextlib import suppress

LOOP_PRIORITY = 45  # under the kernel's interrupt threads at 50, which carry our serial bytes
HELPER_PRIORITY = 40  # for threads that share the loop's interpreter lock
SWITCH_INTERVAL = 0.0002  # s for which another thread may keep that lock from the loop
MCL_CURRENT, MCL_FUTURE, MCL_ONFAULT = 1, 2, 4


def set_priority(priority: int) -> bool:
    """Of the calling thread, and of those that it starts later."""
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))
        return True
    return False


def lock_memory() -> bool:
    """Pages stay once touched. Locking untouched ones too would triple the process's size."""
    unlimited = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] == resource.RLIM_INFINITY
    # Under a limit, locking future pages would turn a later allocation into a crash.
    flags = MCL_CURRENT | MCL_ONFAULT | (MCL_FUTURE if unlimited else 0)
    return bool(ctypes.CDLL(None).mlockall(flags) == 0)


def go_realtime(priority: int = LOOP_PRIORITY) -> dict[str, bool]:
    """Call when warm. Returns what was granted."""
    gc.collect()
    gc.freeze()
    gc.disable()
    sys.setswitchinterval(SWITCH_INTERVAL)
    return {"priority": set_priority(priority), "locked_memory": lock_memory()}
