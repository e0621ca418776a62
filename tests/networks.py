"""Small ONNX policies, built on the spot."""

from functools import partial
from itertools import pairwise

import numpy as np
import onnx
import yaml
from onnx import TensorProto, helper, numpy_helper

from tests.rig import description

JOINTS = list(description().joints)
STAND = [joint.stand for joint in description().joints.values()]


class Graph:
    def __init__(self, **inputs):
        self.inputs, self.nodes, self.weights = inputs, [], []

    def op(self, kind, *operands, **attributes):
        names = [x if isinstance(x, str) else self._weight(x) for x in operands]
        self.nodes.append(helper.make_node(kind, names, [f"n{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def _weight(self, values):
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

    def save(self, path, metadata=None, **outputs):
        nodes = self.nodes + [helper.make_node("Identity", [x], [n]) for n, x in outputs.items()]
        graph = helper.make_graph(
            nodes,
            "policy",
            [
                helper.make_tensor_value_info(n, TensorProto.FLOAT, s)
                for n, s in self.inputs.items()
            ],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self.weights,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        helper.set_model_props(model, metadata or {})
        onnx.save(model, path)


def manifest(inputs, **changes):
    """For the shipped robots."""
    return {
        "format": 1,
        "model": "policy.onnx",
        "rate": 50,
        "joints": JOINTS,
        "default_pose": STAND,
        "gains": {"kp": 28, "kd": 0.4},
        "inputs": inputs,
        "action": {"output": "action", "type": "joint_position", "scale": 0.25},
    } | changes


def write(folder, graph, settings, **outputs):
    graph.save(folder / "policy.onnx", **outputs)
    (folder / "policy.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return folder / "policy.yaml"


def linear(folder, terms=None, shape=(1, 3), weight=0.0, bias=0.0, obs=None, **changes):
    """action = flattened obs @ weight + bias. `obs` adds to the input's settings."""
    graph = Graph(obs=list(shape))
    weights = np.broadcast_to(weight, (np.prod(shape), 12))
    action = graph.op("Gemm", graph.op("Flatten", "obs"), weights, np.broadcast_to(bias, 12))
    inputs = {"obs": {"terms": terms or [{"term": "command"}], **(obs or {})}}
    return write(folder, graph, manifest(inputs, **changes), action=action)


def random_layer(rng, *shape):
    """Weights and biases."""
    return rng.normal(0, 1 / np.sqrt(np.prod(shape[1:])), shape), np.zeros(shape[0])


def faint_mlp(graph, rng, x, sizes):
    """`sizes` run from the input's to the output's."""
    for size, out in pairwise(sizes[:-1]):
        x = graph.op("Tanh", graph.op("Gemm", x, *random_layer(rng, out, size), transB=1))
    return graph.op("Gemm", x, *random_layer(rng, sizes[-1], sizes[-2]), transB=1, alpha=0.02)


def tcn_100(graph, width, actions, wider=1):
    """The student of Lee et al. 2020, layer for layer, with random weights and a faint output."""
    rng = np.random.default_rng(0)
    random = partial(random_layer, rng)
    inner, latent, *hidden = (round(wider * size) for size in (34, 64, 256, 128, 64))
    x, channels = graph.op("Transpose", "history", perm=[0, 2, 1]), width
    for dilation, pads in ((1, [0, 1]), (2, [0, 1]), (4, [1, 1])):
        wide = {"dilations": [dilation], "pads": [2 * dilation] * 2}
        main = graph.op("Relu", graph.op("Conv", x, *random(inner, channels, 5), **wide))
        skip = graph.op("Conv", x, *random(inner, channels, 1))
        x, channels = graph.op("Relu", graph.op("Add", main, skip)), inner
        x = graph.op("Conv", x, *random(inner, inner, 3), strides=[2], pads=pads)
    x = graph.op("Gemm", graph.op("Flatten", x), *random(latent, 13 * inner), transB=1)
    x = graph.op("Concat", "state", x, axis=1)
    return faint_mlp(graph, rng, x, (width + latent, *hidden, actions))


SENSES = [
    {"term": "command", "scale": 2},
    {"term": "gravity"},
    {"term": "angular_velocity", "scale": 0.25},
    {"term": "joint_position", "offset": "default_pose"},
    {"term": "joint_velocity", "scale": 0.05},
]
JOINT_TERMS = [  # 60 numbers
    *SENSES,
    {"term": "last_action"},
    {"term": "joint_error"},
    {"term": "acceleration", "scale": 0.1},
]
GRAVITY_X = 18  # in the walking policy's frame
HEIGHT, RESIDUAL = 0.175, 0.02  # m
GENERATOR = {
    "frequency": 2.6,
    "frequency_scale": 0.5,
    "lift": 0.03,
    "feet": [[x, y, -HEIGHT] for x in (0.093, -0.093) for y in (0.094, -0.094)],
    "residual_scale": [RESIDUAL] * 3,
}
STEPPING = {"output": "action", "type": "trajectory_generator", "generator": GENERATOR}
HISTORY = {"length": 100, "order": "newest_first", "group_by": "frame", "fill": "zeros"}


def _with_history(terms):
    return {"state": {"terms": terms}, "history": {"terms": terms, "history": HISTORY}}


def joint_tcn(folder, wider=1, **changes):
    """A TCN-100 with joint targets for actions. It sways in place."""
    graph = Graph(state=[1, 60], history=[1, 100, 60])
    settings = manifest(_with_history(JOINT_TERMS), **changes)
    return write(folder, graph, settings, action=tcn_100(graph, 60, 12, wider))


def walking_tcn(folder, **changes):
    """A TCN-100 on the trajectory generator. A linear path beside it swings the feet forward."""
    terms = [{"term": "leg_phase"}, {"term": "leg_frequency"}, {"term": "linear_velocity"}]
    terms += [*SENSES, {"term": "joint_error"}]
    graph = Graph(state=[1, 60], history=[1, 100, 60])
    swing = np.zeros((60, 16))
    swing[range(1, 8, 2), range(4, 16, 3)] = -1  # each foot's x from the cosine of its phase
    # The generator hangs the feet along gravity, which rights nothing. This undoes it.
    swing[GRAVITY_X, 4::3] = swing[GRAVITY_X + 1, 5::3] = -HEIGHT / RESIDUAL
    action = graph.op("Add", tcn_100(graph, 60, 16), graph.op("MatMul", "state", swing))
    return write(
        folder, graph, manifest(_with_history(terms), action=STEPPING, **changes), action=action
    )
