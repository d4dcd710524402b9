"""The auxiliary loss that pulls distances between activations towards a distance between states."""

from typing import Any


def distance_loss(activations: Any, targets: Any) -> Any:
    """Equations 4.2 and 4.3 of Albers (2020), for activations [N, H] and the distances [N, N] they should have.

    Each activation gets a goal that moves it by half of every pair's shortfall, along the line between the two.
    The loss is the mean squared distance to these goals. Activations that coincide have no line between them,
    and do not push each other.
    """
    from tidqn.backend import keras

    ops = keras.ops
    points = ops.stop_gradient(activations)
    norms = ops.sum(ops.square(points), axis=1)
    both = norms[:, None] + norms
    squares = both - 2 * ops.matmul(points, ops.transpose(points))
    apart = squares > 1e-6 * both + 1e-12  # Closer than this, a square is float32's rounding.
    pushes = ops.where(apart, targets * ops.rsqrt(ops.where(apart, squares, 1.0)), 0.0) - 1
    goals = points + (ops.sum(pushes, axis=1, keepdims=True) * points - ops.matmul(pushes, points)) / 2
    return ops.mean(ops.sum(ops.square(activations - goals), axis=1))
