"""What the locator's networks are trained on. Each loss takes a network's outputs and a batch of targets:

- `labels` [N, 5] and `nearest` [N, 5], the one-hot label of the nearest diver;
- `located` [N], 1 where these are known too: `submarine` [N, 2], and `divers` and `present` [N, 4], by lane
  from the top.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tidqn.backend import keras
from tidqn.models.locator_layout import CELL, CELL_X, CELL_Y, COLUMNS, LANE_CENTRES, ROWS

ops = keras.ops
Arrays = Mapping[str, Any]


def multi_label(outputs: Arrays, targets: Arrays) -> Any:
    return ops.mean(ops.binary_crossentropy(targets["labels"], outputs["logits"], from_logits=True))


def single_label(outputs: Arrays, targets: Arrays) -> Any:
    return ops.mean(ops.categorical_crossentropy(targets["nearest"], outputs["logits"], from_logits=True))


def marks(outputs: Arrays, targets: Arrays) -> Any:
    """Learn from positions where they are known, and from the five labels elsewhere."""
    # The last entry of each lane stands for no diver.
    lanes = ops.log_softmax(ops.pad(outputs["diver_marks"], ((0, 0), (0, 0), (0, 1))))
    cells = ops.reshape(ops.log_softmax(outputs["submarine_marks"]), (-1, ROWS, COLUMNS))
    exact = ops.binary_crossentropy(targets["labels"], outputs["logits"], from_logits=True)
    rough = ops.binary_crossentropy(targets["labels"], _chances(ops.exp(cells), ops.exp(lanes)))
    from_labels = ops.sum(rough + 0.2 * ops.log1p(exact), axis=-1)
    located = targets["located"]
    return ops.mean(located * _from_positions(outputs, targets, cells, lanes) + (1 - located) * from_labels)


def _from_positions(outputs: Arrays, targets: Arrays, cells: Any, lanes: Any) -> Any:
    centre, present = targets["submarine"], targets["present"]
    true_cells = _spread(centre[:, 1], CELL_Y)[:, :, None] * _spread(centre[:, 0], CELL_X)[:, None]
    submarine = ops.mean(_miss(outputs["submarine"] - centre), -1) - ops.sum(true_cells * cells, (1, 2))
    true_lanes = _spread(targets["divers"], CELL_X) * present[..., None]
    miss = _miss(outputs["diver_columns"] - targets["divers"][..., None])
    divers = ops.sum(true_lanes * (0.5 * miss - lanes[..., :-1]), -1) - (1 - present) * lanes[..., -1]
    return submarine + ops.sum(divers, -1)


def _spread(position: Any, centres: np.ndarray) -> Any:
    """A position, shared between the two nearest cells."""
    return ops.relu(1 - ops.abs(ops.clip(position, centres[0], centres[-1])[..., None] - centres) / CELL)


def _miss(pixels: Any) -> Any:
    """Grows slowly, since a wrongly chosen cell makes a large miss that the offset cannot mend."""
    return ops.log1p(ops.square(pixels))


def _chances(cells: Any, lanes: Any) -> Any:
    """The chance of each label over all placings on the grid. Unlike the logits, which follow the best cell
    alone, it has a gradient for every mark."""
    is_left = ((1 + np.sign(CELL_X - CELL_X[:, None])) / 2).astype(np.float32)
    is_up = np.clip((CELL_Y - LANE_CENTRES[:, None]) / CELL + 0.5, 0, 1)
    quadrants = []
    for side in (is_left, 1 - is_left):
        beside = ops.matmul(lanes[..., :-1], side)[:, :, None, :]
        for level in (is_up, 1 - is_up):
            empty = _product_of_lanes(1 - beside * level[:, :, None])
            quadrants.append(ops.sum(cells * (1 - empty), (1, 2)))
    return ops.stack([_product_of_lanes(lanes[..., -1]), *quadrants], -1)


def _product_of_lanes(x: Any) -> Any:
    return x[:, 0] * x[:, 1] * x[:, 2] * x[:, 3]


LOSSES = {"default": marks, "single-label": single_label, "multi-label": multi_label}
