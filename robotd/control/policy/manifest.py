"""The manifest: everything about a policy that its ONNX file does not say."""

import math
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from robotd.control.policy.depth.settings import Depth
from robotd.robot.description import MAX_JOINTS, Leg
from robotd.robot.errors import suggest
from robotd.robot.schema import (
    FormatOne,
    Positive,
    Section,
    Vector,
    Whole,
    Word,
    canonical,
    problem,
)

MAX_TICKS = 2000  # of history or delay
TERMS = (
    "command",
    "command_direction",
    "gravity",
    "orientation",
    "angular_velocity",
    "linear_velocity",
    "acceleration",
    "joint_position",
    "joint_velocity",
    "joint_target",
    "joint_error",
    "last_action",
    "gait_clock",
    "constant",
    "leg_phase",
    "leg_frequency",
    "base_frequency",
    "foot_target",
    "depth_latent",
)

# One number, a list, a map from joint name, or the name of a pose.
Numbers = float | list[float] | dict[str, float] | Literal["default_pose", "default_feet"]


def _number(value: Any, *keys: str | int) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError):
        pass
    raise problem(f"should be a number such as 0.25, not '{str(value)[:40]}'.", *keys)


def _numbers(value: Any) -> Any:
    if isinstance(value, list):
        return [_number(item, i) for i, item in enumerate(value)]
    if isinstance(value, dict):
        return {name: _number(item, name) for name, item in value.items()}
    if isinstance(value, str) and canonical(value) in ("default_pose", "default_feet"):
        return canonical(value)
    return _number(value)


def _bounds(value: Any) -> tuple[Any, Any]:
    if not isinstance(value, list):
        if (bound := _number(value)) <= 0:
            raise problem("should be above 0, or [lowest, highest].")
        return -bound, bound
    if len(value) != 2:
        raise problem("should be one number, or [lowest, highest].")
    return _numbers(value[0]), _numbers(value[1])


def _term_name(name: Any) -> str:
    if canonical(str(name)) not in TERMS:
        raise problem(f"unknown term '{name}'. {suggest(str(name), TERMS)}")
    return canonical(name)


Values = Annotated[Numbers, PlainValidator(_numbers)]
Bounds = Annotated[tuple[Numbers, Numbers], PlainValidator(_bounds)]
Fill = Word[Literal["zeros", "first"]]


class Clock(Section):
    period: Positive  # s
    phases: Annotated[tuple[float, ...], Field(min_length=1)] = (0.0,)  # in cycles; one clock each
    waves: Annotated[tuple[Word[Literal["sin", "cos"]], ...], Field(min_length=1)] = ("sin", "cos")
    group_by: Word[Literal["phase", "wave"]] = "phase"
    first_tick: Whole = 0  # 1 where the trainer advances the clock before reading it
    silent_below: Annotated[float, Field(ge=0)] = 0.0  # zeros while the command is smaller


class Term(Section):
    """clip((clip_before_scale(value - offset)) * scale), as it was `delay` ticks ago."""

    term: Annotated[str, BeforeValidator(_term_name)]
    offset: Values = 0.0
    scale: Values = 1.0
    clip_before_scale: Bounds | None = None
    clip: Bounds | None = None
    delay: Annotated[Whole, Field(ge=0, le=MAX_TICKS)] = 0
    fill: Fill = "zeros"
    pick: Annotated[list[str], Field(min_length=1)] | None = None  # joint names, or indices
    clock: Clock | None = None
    value: Annotated[list[float], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _own_settings(self) -> "Term":
        for term, key in (("gait_clock", "clock"), ("constant", "value")):
            if self.term == term and getattr(self, key) is None:
                raise problem(f"{term} needs '{key}'. Add it.")
            if self.term != term and getattr(self, key) is not None:
                raise problem(f"belongs to {term} only. Remove it.", key)
        return self


class HistoryLayout(Section):
    """Has no defaults: every layout has the same width, so a wrong guess would be silent."""

    length: Annotated[Whole, Field(ge=1, le=MAX_TICKS)]
    order: Word[Literal["newest_first", "oldest_first"]]
    group_by: Word[Literal["frame", "term", "channel"]]
    fill: Fill


class Input(Section):
    terms: Annotated[tuple[Term, ...], Field(max_length=256)] = ()
    clip: Bounds | None = None
    history: HistoryLayout | None = None
    feedback: str | None = None  # the output that becomes this input in the next tick
    image: Word[Literal["depth"]] | None = None

    @model_validator(mode="after")
    def _one_source(self) -> "Input":
        if sum(map(bool, (self.terms, self.feedback, self.image))) != 1:
            raise problem("needs either 'terms', 'feedback' or 'image'.")
        if not self.terms and (self.clip or self.history):
            raise problem("only an input of 'terms' takes a 'clip' or 'history'. Remove it.")
        return self


class Generator(Section):
    """The trajectory generator of Lee et al. 2020. Legs follow the order of `joints`."""

    frequency: Annotated[float, Field(gt=0, le=10)]  # Hz
    frequency_scale: float
    lift: Annotated[float, Field(ge=0, le=1)]  # m
    feet: tuple[Vector, Vector, Vector, Vector]  # nominal, in the body frame
    residual_scale: Vector
    phases: tuple[float, float, float, float] | None = None  # rad at reset; default: a trot
    legs: tuple[Leg, Leg, Leg, Leg] | None = None  # where the trainer's differ from the robot's
    reach_margins: tuple[float, float] = (0.0, 0.0)  # m short of folded and of stretched
    stand_after: Positive = 0.5  # s of zero command until the base frequency drops to zero
    step_above: Positive = 0.3  # m/s of push that brings it back


class Action(Section):
    output: str
    type: Word[Literal["joint_position", "trajectory_generator"]]
    scale: Values | None = None
    offset: Values | None = None
    clip: Bounds | None = None  # of the network's output; last_action sees the result
    target_clip: Bounds | None = None
    filter: Annotated[float, Field(gt=0, le=1)] = 1.0  # the new target's share in a low-pass
    generator: Generator | None = None

    @model_validator(mode="after")
    def _own_settings(self) -> "Action":
        generated = self.type == "trajectory_generator"
        needed = "generator" if generated else "scale"
        if getattr(self, needed) is None:
            raise problem(f"{self.type} needs '{needed}'. Add it.")
        for key in ("scale", "offset") if generated else ("generator",):
            if getattr(self, key) is not None:
                raise problem(f"does not apply to {self.type}. Remove it.", key)
        return self


class GainSettings(Section):
    kp: Values
    kd: Values


class CommandRange(Section):
    vx: tuple[float, float] = (-math.inf, math.inf)
    vy: tuple[float, float] = (-math.inf, math.inf)
    wz: tuple[float, float] = (-math.inf, math.inf)

    @model_validator(mode="after")
    def _ordered(self) -> "CommandRange":
        for axis, (low, high) in self:
            if low > high:  # they are equal for a policy that knows one speed
                raise problem("must be [lowest, highest].", axis)
        return self


class PreflightLimits(Section):
    deviations: Positive = 8.0  # of an input from its mean in training
    first_move: Positive = 1.5  # rad from the default pose
    wrong_way: Positive = 0.03  # of the robot's height, by which it shortens its low side's legs


class Manifest(Section):
    format: FormatOne
    model: str | None = None  # relative to this file; default: the ONNX file that carries it
    rate: Annotated[float, Field(ge=20, le=1000)]  # Hz; slower would starve the bus watchdog
    joints: Annotated[list[str], Field(min_length=1, max_length=MAX_JOINTS)]
    default_pose: Values
    gains: GainSettings
    inputs: Annotated[dict[str, Input], Field(min_length=1, max_length=32)]
    action: Action
    probe: str | None = None  # the output that holds foot contact, friction and external force
    joint_feedback: Word[Literal["measured", "estimated"]] = "measured"
    zero_command: Word[Literal["hold", "policy"]] = "hold"
    command_range: CommandRange = CommandRange()
    preflight: PreflightLimits = PreflightLimits()
    depth: Depth | None = None

    @model_validator(mode="after")
    def _depth_is_used(self) -> "Manifest":
        inputs, encoder = self.inputs.values(), self.depth and self.depth.encoder
        latent = any(term.term == "depth_latent" for spec in inputs for term in spec.terms)
        image = any(spec.image for spec in inputs)
        if (latent, image) != (bool(encoder), bool(self.depth and not encoder)):
            raise problem(
                "an input with `image: depth` goes with a 'depth' section, and the term "
                "depth_latent with one that has an 'encoder'. Give one of the two pairs.",
                "depth" if self.depth else "inputs",
            )
        return self

    @model_validator(mode="after")
    def _joints_once(self) -> "Manifest":
        for i, joint in enumerate(self.joints):
            if joint in self.joints[:i]:
                raise problem(f"'{joint}' is listed twice. List each joint once.", "joints", i)
        return self
