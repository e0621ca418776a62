"""What each servo model can do, in SI units. Drivers and the twin both read it here."""

from robotd.robot.schema import Positive, Section

RPM = 0.104719755  # rad/s


class ServoModel(Section):
    """A DC motor behind a gearbox, driven by a voltage in proportion to the position error."""

    name: str
    voltage: Positive  # V at which the next two hold
    stall_torque: Positive  # N m
    no_load_speed: Positive  # rad/s
    stiffness: Positive  # N m/rad, as it leaves the factory
    armature: Positive = 0.005  # kg m^2, the rotor's inertia seen at the horn
    friction: Positive = 0.05  # N m
    viscosity: Positive = 0.01  # N m s/rad
    mass: Positive = 0.06  # kg

    @property
    def damping(self) -> float:
        """N m s/rad that back-EMF gives, whatever the gains."""
        return self.stall_torque / self.no_load_speed


SERVO_MODELS = {
    model.name: model
    for model in (
        ServoModel(
            name="XM430-W210",
            voltage=12,
            stall_torque=3.0,
            no_load_speed=77 * RPM,
            stiffness=13.8,
            armature=0.008,
            friction=0.06,
            mass=0.082,
        ),
        ServoModel(name="DS3218", voltage=6.8, stall_torque=2.1, no_load_speed=7.5, stiffness=20),
    )
}
