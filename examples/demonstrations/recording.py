"""Plays and saves episodes as a Minari data set. Minari's own DataCollector would need JAX."""

import warnings
from copy import deepcopy

import minari
import numpy as np
from minari.data_collector import EpisodeBuffer


def stacked(rows):
    """An array, or a dict or tuple of arrays, from a list of observations or of infos."""
    if isinstance(rows[0], dict):
        return {key: stacked([row[key] for row in rows]) for key in rows[0]}
    if isinstance(rows[0], tuple):
        return tuple(stacked(part) for part in zip(*rows, strict=True))
    return list(rows) if isinstance(rows[0], str) else np.array(rows)


def play(env, policy, seed, info_keys=()):
    """One episode. Of each `info` it keeps `info_keys`, with 0 where one is absent."""
    observation, info = env.reset(seed=seed)
    observations, infos, steps, ended = [deepcopy(observation)], [deepcopy(info)], [], False
    while not ended:
        action = policy(observation)
        observation, reward, terminated, truncated, info = env.step(action)
        observations.append(deepcopy(observation))  # An environment may write over its arrays.
        infos.append(deepcopy(info))
        steps.append((action, float(reward), terminated, truncated))
        ended = terminated or truncated
    kept = {key: stacked([info.get(key, 0) for info in infos]) for key in info_keys}
    return EpisodeBuffer(None, seed, None, stacked(observations), *stacked(steps), kept)


def save(dataset_id, episodes, env, observation_space=None):
    spaces = {
        "observation_space": observation_space or env.observation_space,
        "action_space": env.action_space,
    }
    try:
        named = env.spec and env.spec.to_json()
    except (TypeError, ValueError):  # It was registered by its class, or a wrapper was given a function.
        named = None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\S+ is (set to )?None")  # An author, an address and so on.
        dataset = minari.create_dataset_from_buffers(
            dataset_id, episodes, named and env, **spaces, jpeg_encoding=False
        )
    if not named:
        dataset.storage.update_metadata({"wrappers": wrappers_of(env)})
    score = np.mean([sum(episode.rewards) for episode in episodes])
    print(f"Saved {len(episodes)} episodes with a mean score of {score:.4g} as {dataset_id}.")
    return dataset


def wrappers_of(env):
    return [] if env is env.unwrapped else [*wrappers_of(env.env), env.class_name()]
