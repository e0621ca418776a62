"""What a client asks of an adaptation, and the method that comes of it."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from robotd.morphology.evaluation import Evaluation, surface_name
from robotd.morphology.experience import Experience
from robotd.morphology.method import Baseline, Method, Static
from robotd.morphology.paper import Indoor, Paper
from robotd.morphology.planner import Planner
from robotd.morphology.shapes import SHAPES
from robotd.morphology.spreadsheet import read_csv
from robotd.robot.errors import InputError, suggest
from robotd.robot.locations import SHIPPED, experience_file
from robotd.robot.profile import Profile
from robotd.robot.scene import surface_named
from robotd.robot.schema import Section
from robotd.robot.shape import check_shape, parse_shape
from robotd.robot.values import GRAVITY

METHODS = "ours", "paper", "indoor", "static:F,T"
TRIALS = 5  # of each shape on each surface, as in the paper
MOST = 100_000  # evaluations or trials that can be asked for

Count = Annotated[int, Field(ge=1, le=MOST)]


class Plan(Section):
    method: Annotated[str, Field(max_length=64)] = "ours"
    baseline: Annotated[str, AfterValidator(surface_name)] = ""  # the surface to collect one on
    trials: Count = TRIALS
    start_from: Literal["all", "baseline", "nothing"] = "all"
    course: tuple[Annotated[str, AfterValidator(surface_named)], ...] = ()  # of the twin
    evaluations: Count | None = None  # on each surface of the course; None for no end

    @property
    def name(self) -> str:
        return "baseline" if self.baseline else self.method.strip().lower()

    def build(self, profile: Profile, experience: Experience) -> Method:
        check_shape(SHAPES[-1], profile.travel)
        if not profile.has_feet:
            raise InputError(f"{profile.name} has no `feet` in its robot file to feel the ground.")
        stored = experience.load()
        if self.baseline:
            return Baseline(self._known(stored), self.baseline, self.trials)
        known = self._known(_twins_baseline(profile, experience) + stored)
        match self.name.partition(":"):
            case "ours", "", _:
                return Planner(known, profile.mass * GRAVITY)
            case "paper", "", _:
                return Paper(known)
            case "indoor", "", _:
                return Indoor(known)
            case "static", _, lengths:
                check_shape(shape := parse_shape(lengths), profile.travel)
                return Static(shape)
        raise InputError(f"There is no method '{self.name}'. {suggest(self.name, METHODS)}")

    def _known(self, evaluations: list[Evaluation]) -> list[Evaluation]:
        if self.start_from == "all":
            return evaluations
        return [past for past in evaluations if past.surface and self.start_from == "baseline"]


def experience_of(robot: str, simulated: bool) -> Experience:
    origin: Literal["real", "simulated"] = "simulated" if simulated else "real"
    return Experience(experience_file(robot, origin), origin)


def _twins_baseline(profile: Profile, experience: Experience) -> list[Evaluation]:
    """A shipped robot's twin comes with one, which would take it two hours to collect."""
    path = SHIPPED / "robots" / f"{profile.name}.twin.csv"
    return read_csv(path, experience) if experience.origin == "simulated" and path.exists() else []
