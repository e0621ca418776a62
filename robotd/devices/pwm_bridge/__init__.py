"""PWM servos on an Arduino Mega that runs `firmware/pwm_bridge`."""

from robotd.devices.pwm_bridge.driver import PwmBridgeBus
from robotd.devices.pwm_bridge.feedback import fit_feedback

__all__ = ["PwmBridgeBus", "fit_feedback"]
