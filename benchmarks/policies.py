"""The networks that the tick is timed with: random weights, and the same 60 numbers a frame."""

from functools import partial

import numpy as np

from tests.networks import (
    HISTORY,
    JOINT_TERMS,
    Graph,
    faint_mlp,
    joint_tcn,
    manifest,
    random_layer,
    write,
)

HIDDEN = (512, 256, 128)  # legged_gym's
FRAMES, MEMORY = 15, 256
TENFOLD = 3.45  # times as wide, which makes 1.41 million weights of 139 thousand


def mlp(folder, rate):
    graph, inputs = Graph(state=[1, 60]), {"state": {"terms": JOINT_TERMS}}
    action = faint_mlp(graph, np.random.default_rng(0), "state", (60, *HIDDEN, 12))
    return write(folder, graph, manifest(inputs, rate=rate), action=action)


def stacked(folder, rate):
    graph = Graph(history=[1, FRAMES, 60])
    inputs = {"history": {"terms": JOINT_TERMS, "history": HISTORY | {"length": FRAMES}}}
    flat = graph.op("Flatten", "history")
    action = faint_mlp(graph, np.random.default_rng(0), flat, (60 * FRAMES, *HIDDEN, 12))
    return write(folder, graph, manifest(inputs, rate=rate), action=action)


def recurrent(folder, rate):
    graph, rng = Graph(state=[1, 1, 60], memory=[1, 1, MEMORY]), np.random.default_rng(0)
    inputs = {"state": {"terms": JOINT_TERMS}, "memory": {"feedback": "next_memory"}}
    weights = (random_layer(rng, 3 * MEMORY, size)[0][None] for size in (60, MEMORY))
    graph.op("GRU", "state", *weights, "", "", "memory", hidden_size=MEMORY)
    graph.nodes[-1].output.append("last")
    action = faint_mlp(graph, rng, graph.op("Flatten", "last"), (MEMORY, *HIDDEN[1:], 12))
    return write(folder, graph, manifest(inputs, rate=rate), action=action, next_memory="last")


POLICIES = {
    "MLP": mlp,
    "stacked history": stacked,
    "recurrent": recurrent,
    "TCN-100": joint_tcn,
    "TCN-100, tenfold": partial(joint_tcn, wider=TENFOLD),
}
