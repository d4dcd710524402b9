"""Turns a CSV of logged steps into a Minari data set. docs/demonstrations.md describes the columns.

python examples/demonstrations/from_csv.py steps.csv MountainCar-v0 car/logged-v0 position velocity
"""

import argparse
import math
from collections import defaultdict
from pathlib import Path

import gymnasium
import numpy as np
from minari.data_collector import EpisodeBuffer
from recording import save

from tidqn.errors import UserError
from tidqn.evaluation.columns import Column, check_numbers
from tidqn.files.sheets import open_sheet

FLAGS = {"": "0", "false": "0", "no": "0", "true": "1", "yes": "1"}


def column_name(cell):
    """Only the keys of `info` keep their letter case."""
    return "info." + cell[5:] if cell.lower().startswith("info.") else cell.lower()


def read_rows(path, observed):
    """Each episode's rows, as numbers by column, with each one's line under `None`."""
    required, episodes = ["episode", *observed, "action", "reward", "terminated"], defaultdict(list)
    with open_sheet(path, required, column_name) as sheet:
        optional = [name for name in sheet.header if name == "step" or name.startswith(("info.", "mask."))]
        columns = [Column(name, sheet.separator, True, True) for name in required[1:] + optional]
        for line, cells in sheet.rows:
            given, row = defaultdict(str, zip(sheet.header, cells, strict=False)), {None: line}
            if any(cells[len(sheet.header) :]) or not given["episode"]:
                raise UserError(f"{path}, line {line}: it has no episode, or more cells than the header.")
            for column in columns:
                cell = given[column.name]
                if column.name == "terminated" or column.name.startswith(("info.", "mask.")):
                    cell = FLAGS.get(cell.lower(), cell)
                if cell or given["action"] or column.name not in ("action", "reward"):
                    try:
                        row[column.name] = column.read(cell, line)
                    except ValueError as error:
                        raise UserError(f"{path}, {error}") from None
            episodes[given["episode"].casefold()].append(row)
    check_numbers(path, columns)
    return [sorted(rows, key=lambda row: row.get("step", 0)) for rows in episodes.values()]


def check_rows(path, rows, env):
    for at, row in enumerate(rows):
        action, fault = row.get("action"), None
        if at and ((rows[at - 1]["terminated"] and action is not None) or "action" not in rows[at - 1]):
            fault = "its episode has already ended"
        elif at and "step" in row and row["step"] != rows[at - 1]["step"] + 1:
            fault = f"step {row['step']:g} follows step {rows[at - 1]['step']:g}"
        elif row["terminated"] not in (0, 1):
            fault = "terminated must be 0 or 1"
        elif action is None and (row.get("reward") or not at):
            fault = "it has no action. A reward stands beside the action that brought it"
        elif action is not None and (action % 1 or int(action) not in env.action_space):
            fault = f"action {action:g} is outside {env.action_space}"
        if fault:
            raise UserError(f"{path}, line {row[None]}: {fault}.")


def episode_of(rows, observed, env):
    """The last of the rows gives only an observation and its `info`."""
    steps, shape = rows[:-1], env.observation_space.shape
    seen = np.array([[row[name] for name in observed] for row in rows]).reshape(len(rows), *shape)
    names = [name for name in rows[0] if name]
    infos = {name[5:]: np.array([row[name] for row in rows]) for name in names if name.startswith("info.")}
    if masks := [name for name in names if name.startswith("mask.")]:
        infos["action_mask"] = np.array([[row[name] for name in masks] for row in rows])
    last = np.arange(len(steps)) == len(steps) - 1
    ended = bool(steps[-1]["terminated"] or (rows[-1]["terminated"] and "action" not in rows[-1]))
    taken, rewards = [int(row["action"]) for row in steps], [row["reward"] for row in steps]
    return EpisodeBuffer(None, None, None, seen, taken, rewards, last & ended, last & (not ended), infos)


def convert(path, env_id, dataset_id, observed):
    """`observed` names the columns that make an observation, in its order."""
    env, observed = gymnasium.make(env_id), [column_name(name) for name in observed]
    shape = env.observation_space.shape
    if shape is None or math.prod(shape) != len(observed) or env.action_space.shape != ():
        raise UserError(
            f"{len(observed)} columns and one action do not make {env_id}'s {env.observation_space} and "
            f"{env.action_space}."
        )
    episodes, repeated, dropped = [], 0, 0
    for rows in read_rows(Path(path), observed):
        check_rows(path, rows, env)
        if "action" in rows[-1]:  # The log does not show where this action led.
            repeated, dropped = repeated + rows[-1]["terminated"], dropped + 1 - rows[-1]["terminated"]
            rows += rows[-1:] * int(rows[-1]["terminated"])
        episodes += [episode_of(rows, observed, env)] if len(rows) > 1 else []
    if not episodes:
        raise UserError(f"{path} has no steps.")
    if repeated or dropped:
        print(
            f"Some episodes lack a row for their last observation. {repeated:g} that terminated repeat the "
            f"one before it, and {dropped:g} that did not terminate lose their last step."
        )
    return save(dataset_id, episodes, env)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for argument in ("path", "env_id", "dataset_id"):
        parser.add_argument(argument)
    parser.add_argument("observed", nargs="+", help="the columns of an observation, in its order")
    try:
        convert(**vars(parser.parse_args()))
    except (OSError, ValueError, gymnasium.error.Error) as error:
        parser.exit(2, f"{error}\n")
