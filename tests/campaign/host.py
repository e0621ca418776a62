"""The robot's computer in simulated time, with the ways in which it can fail."""

from robotd.sim.emulated_robot import STEP
from robotd.sim.simulated_ports import SimulatedPorts


class Killed(BaseException):
    """The loop's process ends here, wherever in the tick that is."""


class Host(SimulatedPorts):
    """`now` is the world's time, and `clock` what the computer believes."""

    def __init__(self, robot, each_step):
        super().__init__(robot.wires, self._step_world, STEP, robot.camera)
        self.clock = _HostClock(self)
        self.unplugged = {}  # wires whose devices live on without the host
        self.stall = 0.0  # s by which the next sleep overruns
        self.doomed = False  # the next sleep never returns
        self._robot, self._each_step = robot, each_step
        self._in_thread = False

    @property
    def world_time(self):
        return self._next_step - STEP

    def _step_world(self):
        self._robot.step()
        for wire in self.unplugged.values():
            wire.advance(self._next_step)
        self._each_step(self._next_step)

    def sleep_until(self, deadline):
        if self._in_thread:
            self._time = max(self._time, deadline)
            return
        super().sleep_until(deadline)
        while self.stall:
            stall, self.stall = self.stall, 0.0
            super().sleep_until(self.now() + stall)
        if self.doomed:
            self.doomed = False
            raise Killed

    def serial(self, name, baud):
        link = super().serial(name, baud)
        read = link.read
        link.read = lambda deadline: read(deadline - self.clock.ahead + 1e-9)
        return link

    def sampler(self, imu):
        return _Threaded(self, super().sampler(imu))

    def in_a_thread(self, task):
        """What `task` returns, and when. Its waits hold up nobody else."""
        before, free = self._time, [(wire, wire._free_at) for wire in self.wires.values()]
        self._in_thread = True
        try:
            return task(), self._time
        finally:
            self._time, self._in_thread = before, False
            for wire, at in free:
                wire._free_at = at


class _HostClock:
    def __init__(self, host):
        self._host, self.ahead = host, 0.0

    def now(self):
        return self._host.now() + self.ahead

    def sleep_until(self, deadline):
        self._host.sleep_until(deadline - self.ahead + 1e-9)


class _Threaded:
    """As on a robot, an IMU that times out or is set up again keeps only its own thread waiting."""

    def __init__(self, host, inline):
        self._host, self._inline = host, inline
        self.start, self.stop = inline.start, inline.stop
        self._sample, self._busy_until = None, 0.0

    @property
    def trouble(self):
        return self._inline.trouble

    @property
    def latest(self):
        if self._host.now() >= self._busy_until:
            if self.trouble:  # opening it needs time to pass, and so waits for a restart
                return self._sample
            self._sample, self._busy_until = self._host.in_a_thread(lambda: self._inline.latest)
        return self._sample
