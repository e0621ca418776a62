"""The robot file's section for the board that changes the legs' lengths."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from robotd.robot.schema import Section, Whole, problem

ACTUATORS = tuple(
    f"{leg} {link}"
    for leg in ("front left", "front right", "back right", "back left")
    for link in ("femur", "tibia")
)
FULL_TRAVEL = (0.050, 0.095)  # m: femur and tibia, where the firmware caps them
SPEED = 0.001  # m/s, roughly


def _within_the_caps(travel: Any) -> Any:
    if not all(0 < length <= cap for length, cap in zip(travel, FULL_TRAVEL, strict=True)):
        raise problem(f"must be above 0 and at most {list(FULL_TRAVEL)}. Give lengths in metres.")
    return travel


class LegBoard(Section):
    port: str
    baud: Annotated[Whole, Field(ge=9600, le=1_000_000)] = 57_600
    travel: Annotated[tuple[float, float], AfterValidator(_within_the_caps)] = FULL_TRAVEL

    @property
    def travels(self) -> tuple[float, ...]:
        """Of each actuator, in the order of `ACTUATORS`."""
        return self.travel * (len(ACTUATORS) // 2)
