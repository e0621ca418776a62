"""A policy laid out for reading: each slot of each input, the action, and the timing."""

from typing import Any

import numpy as np

from robotd.control.policy.depth.eye import Eye
from robotd.control.policy.files import PolicyFiles
from robotd.control.policy.glossary import column_names, unit_of
from robotd.control.policy.observer import Part
from robotd.control.policy.policy import Policy
from robotd.control.policy.resolver import Resolver
from robotd.robot.values import Array

Sheet = dict[str, Any]  # fit for JSON


def lay_out(files: PolicyFiles, policy: Policy) -> Sheet:
    manifest, action = files.manifest, files.manifest.action
    joints: list[Sheet] = [
        {
            "name": name,
            "default": policy.stance[i],
            "kp": policy.gains.kp[i],
            "kd": policy.gains.kd[i],
        }
        for name, i in zip(manifest.joints, policy.joints, strict=True)
    ]
    if not action.generator:
        for joint, scale, offset in zip(
            joints, policy.decoder.scale, policy.decoder.offset, strict=True
        ):
            joint |= {"scale": scale, "offset": offset}
    return {
        "rate": manifest.rate,
        "period": policy.period,
        "inputs": {name: _input(name, files, policy) for name in manifest.inputs},
        "joints": joints,
        "action": {"size": policy.action.size, **_settings(action, {"scale", "offset"})},
        "depth": _depth(files),
        "command_range": _settings(manifest.command_range),
        "zero_command": manifest.zero_command,
        "joint_feedback": manifest.joint_feedback,
    }


def _depth(files: PolicyFiles) -> Sheet | None:
    if not (depth := files.manifest.depth):
        return None
    Eye(files, depth)  # checks the encoder
    return depth.model_dump() | {"cropped": depth.cropped, "size": depth.shape[::-1]}


def _settings(section: Any, without: set[str] | None = None) -> Sheet:
    sheet: Sheet = section.model_dump(exclude_defaults=True, exclude=without, warnings=False)
    return sheet


def _input(name: str, files: PolicyFiles, policy: Policy) -> Sheet:
    spec = files.manifest.inputs[name]
    sheet = {"shape": files.network.inputs[name].shape, **_settings(spec, {"terms"})}
    if name not in policy.observer.feeds:
        return sheet
    if spec.history:
        sheet["history"]["seconds"] = (spec.history.length - 1) * policy.period
    slots, place = policy.observer.slots(name), policy.place.at("inputs", name, "terms")
    parts = enumerate(policy.observer.feeds[name].parts)
    return sheet | {"slots": [row for i, part in parts for row in _rows(part, place.at(i), slots)]}


def _rows(part: Part, place: Resolver, slots: Array) -> list[Sheet]:
    """`slot` holds the present value, and each older one stands `stride` further on."""
    term, own = part.term, slots[:, part.columns]
    strides = own[1] - own[0] if len(own) > 1 else np.zeros(len(part.picks))
    offsets, scales = (place.array(values, part.picks) for values in (term.offset, term.scale))
    rest = _settings(term, {"term", "offset", "scale", "pick"})
    return [
        {"slot": int(slot), "stride": int(stride), "term": term.term, "of": of}
        | {"unit": unit_of(part, of), "offset": offset, "scale": scale, "delay": 0, **rest}
        for slot, stride, of, offset, scale in zip(
            own[0], strides, column_names(part), offsets, scales, strict=True
        )
    ]
