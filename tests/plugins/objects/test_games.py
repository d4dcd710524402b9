"""The shipped graphs against the emulator's RAM, in random play under their shields.

The addresses are those published by OCAtari (Delfosse et al., 2023).
"""

import gymnasium
import numpy as np
import pytest

import tidqn
from tidqn.plugins.objects.tracks import SHOWN
from tidqn.plugins.seaquest import ram as seaquest


def asterix(ram):
    lyres = [
        (ram[42 + lane], 26 + 16 * lane, 8, 11)
        for lane in range(8)
        if ram[29 + lane] % 2 and not ram[73 + lane]
    ]
    return {"player": [(ram[41], 26 + 16 * ram[39], 8, 11)], "lyre": lyres}


def freeway(ram):
    cars = [(ram[108 + lane] - 3 + turn, 172 - 16 * lane, 8, 8) for lane in range(10) for turn in (0, 160)]
    return {"player": [(44, 193 - ram[14], 6, 8)], "car": cars}


def listed(sprites):
    places = zip(
        *(np.ravel(one)[np.ravel(sprites.visible)] for one in np.broadcast_arrays(sprites.x, sprites.y)),
        strict=True,
    )
    return [(x, y, sprites.width, sprites.height) for x, y in places]


def submarines(ram):
    enemies = seaquest.enemies(ram)
    bob = (ram[93] - 4) * ~seaquest.enemy_is_submarine(ram)[:, None]
    return {"player": listed(seaquest.submarine(ram)), "enemy": listed(enemies._replace(y=enemies.y + bob))}


def agree(found, true, left):
    """Each box has a partner whose centre is within 3 pixels. A sliver at the edge need not be found."""
    true = np.array(true, float).reshape(-1, 4)
    true[:, 2:] += true[:, :2]
    true[:, ::2] = true[:, ::2].clip(left, 160)
    near = (
        np.abs((found[:, None, :2] + found[:, None, 2:4]) - (true[:, :2] + true[:, 2:])).max(axis=2) / 2 <= 3
    )
    return near.any(axis=1).all() and near.any(axis=0)[true[:, 2] - true[:, 0] > 3].all()


def play(game, graph, steps, **options):
    """Yields the RAM, the plugin and the moment of each step."""
    env, random = (
        tidqn.wrap(gymnasium.make(f"ALE/{game}-v5"), graph, gamma=0.99, **options),
        np.random.default_rng(0),
    )
    env.reset(seed=0)
    plugin, action = env._teacher._pipeline.chain.plugins["objects"], 0
    for _ in range(steps):
        if random.random() < 0.4 or not env.action_masks()[action]:
            action = random.choice(np.flatnonzero(env.action_masks()))
        _, _, terminated, truncated, _ = env.step(action)
        yield env.unwrapped.ale.getRAM().astype(int), plugin, env._teacher._percept.moment
        if terminated or truncated:
            env.reset()


@pytest.mark.parametrize(
    ("game", "graph", "truth", "left"),
    [
        ("Asterix", "asterix", asterix, 0),
        ("Freeway", "freeway", freeway, 8),
        ("Seaquest", "seaquest-objects", submarines, 8),
    ],
)
def test_the_player_and_the_hazards_are_where_ram_has_them(game, graph, truth, left):
    frames, lives = [], []
    for ram, plugin, moment in play(game, graph, 2500):
        reader = plugin._reader
        own = {kind: reader.tracks[0, k, : reader.held[0, k]] for k, kind in enumerate(plugin._scene.kinds)}
        shown = {kind: tracks[tracks[:, SHOWN] > 0] for kind, tracks in own.items()}
        frames.append(all(agree(shown[kind], boxes, left) for kind, boxes in truth(ram).items()))
        lives.append(moment.step.info["lives"][0])
    in_play = np.ones(len(frames), bool)
    for lost in np.flatnonzero(np.diff(lives) < 0):
        in_play[max(lost - 31, 0) : lost + 3] = False  # RAM does not describe an explosion.
    assert in_play.sum() > 2000
    assert np.mean(frames, where=in_play) >= 0.99


def test_asterixs_deaths_are_told_at_the_hit_and_the_shield_prevents_them():
    def deaths(**options):
        moments = [moment for _, _, moment in play("Asterix", "asterix", 1500, **options)]
        told = np.flatnonzero([moment.facts["death"][0] for moment in moments])
        return told, 1 + np.flatnonzero(np.diff([moment.step.info["lives"][0] for moment in moments]) < 0)

    told, counted = deaths(plugins="shaping")
    assert len(counted) > 8
    assert len(told) - len(counted) in (0, 1)
    assert np.median(counted - told[: len(counted)]) > 25
    assert (deaths()[1] > 600).sum() <= (counted > 600).sum() / 4  # It has to learn the moves first.
