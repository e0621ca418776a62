"""Quaternions (w, x, y, z) and cross products, on any leading dimensions.

Both are written as one product with a constant table: in a tick, a numpy call costs far more than
the arithmetic inside it.
"""

import numpy as np

from robotd.robot.values import Array

_AXES = np.eye(3)
_CROSS = np.cross(_AXES[:, None], _AXES).transpose(0, 2, 1)  # [i] @ v is axis i crossed with v


def _rotation_table() -> Array:
    """R = (w^2 - v.v) I + 2 v v' + 2 w [v]x, as coefficients of each product of two components."""
    table = np.zeros((4, 4, 3, 3))
    table[0, 0] = _AXES
    table[0, 1:] = 2 * _CROSS
    table[1:, 1:] = 2 * np.einsum("ik,jl->ijkl", _AXES, _AXES) - np.multiply.outer(_AXES, _AXES)
    return table.reshape(16, 9)


_ROTATION = _rotation_table()
_DOWN = -_ROTATION[:, 6:].copy()
_CROSS_FLAT = _CROSS.reshape(3, 9).copy()


def _products(quaternion: Array) -> Array:
    pairs: Array = quaternion[..., :, None] * quaternion[..., None, :]
    return pairs.reshape(*quaternion.shape[:-1], 16)


def rotation_matrix(quaternion: Array) -> Array:
    matrix: Array = _products(quaternion).dot(_ROTATION)
    return matrix.reshape(*quaternion.shape[:-1], 3, 3)


def down(quaternion: Array) -> Array:
    """The world's (0, 0, -1) in the body frame."""
    direction: Array = _products(quaternion).dot(_DOWN)
    return direction


def cross_matrix(vector: Array) -> Array:
    """`cross_matrix(a) @ b` is a x b, and `b @ cross_matrix(a)` is b x a."""
    matrix: Array = vector.dot(_CROSS_FLAT)
    return matrix.reshape(*vector.shape[:-1], 3, 3)
