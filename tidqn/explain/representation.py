"""Asks plugins what they make of the network's layers over a recorded game."""

from collections.abc import Iterator

import numpy as np

from tidqn.explain.recording import Recording
from tidqn.runs.player import Actor
from tidqn.teaching import registry
from tidqn.teaching.hooks import Play, StateMaps
from tidqn.teaching.pipeline import Inputs

BATCH = 64


def as_play(recording: Recording, actor: Actor) -> tuple[Play, np.ndarray]:
    """The steps on which the agent acted, and the moment of each."""
    trace, stack = recording.trace, actor.pipeline.config.settings.frame_stack
    moments = np.flatnonzero(~trace.last)
    opening = np.maximum.accumulate(np.where(trace.first, np.arange(len(trace.first)), 0))

    def stacked(moment: int) -> Inputs:
        frames = recording.inputs[max(moment - stack + 1, opening[moment]) : moment + 1]
        return {
            name: np.stack([np.zeros_like(value)] * (stack - len(frames)) + [frame[name] for frame in frames])
            for name, value in frames[0].items()
        }

    def activations(steps: np.ndarray) -> dict[str, np.ndarray]:
        from tidqn.backend import to_numpy

        chunks = []
        for start in range(0, len(steps), BATCH):
            rows = [stacked(moment) for moment in moments[steps[start : start + BATCH]]]
            chunks.append(actor.network.activations({n: np.stack([row[n] for row in rows]) for n in rows[0]}))
        return {name: np.concatenate([to_numpy(chunk[name]) for chunk in chunks]) for name in chunks[0]}

    states = np.unique(recording.seen[moments], return_inverse=True)[1]
    rewards = sum(trace.shaping.values(), trace.learnt_reward)[moments + 1]
    terminal = trace.terminal[moments + 1]
    cut = trace.last[moments + 1] & ~terminal
    return Play(states, rewards, terminal, cut, trace.gamma, activations), moments


def map_states(play: Play, actor: Actor) -> Iterator[StateMaps]:
    """From the run's own plugins, and then from the other installed ones."""
    chain = actor.pipeline.chain
    yield from chain.call("map_states", play=play).values()
    for name, plugin in registry.installed().items():
        if name not in chain.plugins and hasattr(plugin, "map_states"):
            hooks = registry.new_hook_registry()
            hooks.register(plugin(), name)
            yield from hooks.hook.map_states(play=play)
