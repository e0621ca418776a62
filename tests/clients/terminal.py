"""A pseudo-terminal of 80 by 24, with a user at its other end."""

import fcntl
import os
import select
import struct
import termios
from contextlib import contextmanager, suppress

from tests.processes import ROBOTD, started, wait_for


class Terminal:
    def __init__(self):
        self.user, self.fd = os.openpty()
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self._unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()
        os.close(self.fd)

    @property
    def mode(self):
        return termios.tcgetattr(self.fd)

    def hang_up(self):
        if self.user is not None:
            os.close(self.user)
        self.user = None

    def type(self, keys):
        os.write(self.user, keys.encode())

    def expect(self, words, holding=""):
        """Returns what was shown before the words. A key may be held down meanwhile."""

        def shown():
            self.type(holding)
            with suppress(OSError):
                while select.select([self.user], [], [], 0)[0]:
                    self._unread += os.read(self.user, 65536)
            return words.encode() in self._unread

        wait_for(shown, poll=0.03)
        before, _, self._unread = self._unread.partition(words.encode())
        return before.decode()

    @contextmanager
    def running(self, *arguments):
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self.fd)
        program, env = ("setsid", "--ctty", ROBOTD), os.environ | {"TERM": "xterm"}
        with started(*arguments, program=program, env=env, **streams) as process:
            yield process
