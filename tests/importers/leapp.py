"""A LEAPP bundle for the shipped dynamixel-quad."""

import hashlib
import json

import numpy as np

from tests.importers.exports import MOTORS, dump
from tests.networks import JOINTS, Graph

DRIVEN = MOTORS[:6]
TARGET = "target/joint/position"


def port(name, width, kind=None, names=None, source=None):
    more = {"kind": kind, "element_names": names and [names], "isaaclab_connection": source}
    return {"name": name, "shape": [1, width]} | {key: v for key, v in more.items() if v}


def node(path, inputs, outputs):
    parameters = {"backend": "onnx", "model_path": path.name}
    parameters["sha256sum"] = hashlib.sha256(path.read_bytes()).hexdigest()
    return {"inputs": inputs, "outputs": outputs, "parameters": parameters}


def bundle(folder, start=0.0, spin="root_ang_vel_b", varying=False, frequency=50.0, second=False):
    """Its targets are its state, which gains the quaternion's first number each tick."""
    graph = Graph(quat=[1, 4], spin=[1, 3], joint_pos=[1, 12], last_in=[1, 6])
    step = graph.op("MatMul", "quat", np.outer([1, 0, 0, 0], np.ones(6)))
    target = graph.op("Add", "last_in", step)
    kp = graph.op("Add", graph.op("Mul", target, float(varying)), [[10, 20, 30, 40, 50, 60]])
    kd = graph.op("Mul", kp, 0.5)
    graph.save(folder / "walk.onnx", target=target, last_out=target, kp=kp, kd=kd)
    inputs = [
        port("quat", 4, "state/body/rotation", ["qx", "qy", "qz", "qw"], "state:robot:root_quat_w"),
        port("spin", 3, "state/body/angular_velocity", ["x", "y", "z"], f"state:robot:{spin}"),
        port("joint_pos", 12, "state/joint/position", JOINTS),
        port("last_in", 6),
    ]
    outputs = [port("target", 6, TARGET, DRIVEN), port("last_out", 6)]
    outputs += [port(gain, 6, gain, DRIVEN) for gain in ("kp", "kd")]
    models = {"walk": node(folder / "walk.onnx", inputs, outputs)}
    pipeline = {
        "feedback_flow": {"walk/last_out": ["walk/last_in"]},
        "initial_values": "walk.safetensors",
        "inputs": {"walk": ["quat", "spin", "joint_pos"]},
        "outputs": {"walk": ["target", "kp", "kd"]},
        "configs": {"frequency": frequency},
    }
    if second:
        graph = Graph(raw=[1, 6])
        graph.save(folder / "halve.onnx", target=graph.op("Mul", "raw", 0.5))
        models["halve"] = node(folder / "halve.onnx", [port("raw", 6)], outputs[:1])
        pipeline["data_flow"] = {"walk/target": ["halve/raw"]}
        pipeline["outputs"] = {"walk": ["kp", "kd"], "halve": ["target"]}
    entry = {"dtype": "F32", "shape": [1, 6], "data_offsets": [0, 24]}
    header = json.dumps({"walk/last_in": entry}).encode()
    numbers = np.full(6, start, "<f4").tobytes()
    (folder / "walk.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + numbers)
    dump(folder / "walk.yaml", {"models": models, "pipeline": pipeline})
    return folder
