import numpy as np
from hypothesis import given, strategies as st

import tidqn
from tidqn.dqn.exploration import explore
from tidqn.envs.catalogue import make_batch
from tidqn.plugins.seaquest import clearance
from tidqn.plugins.seaquest.columns import MOVES
from tidqn.plugins.seaquest.screen import ABSENT, SCENE
from tidqn.plugins.seaquest.tracking import TRACK
from tidqn.teaching.pipeline import Pipeline


def measured(x, y, enemies=(), patrol=ABSENT, **memory):
    """Each enemy is a submarine of ten rows, given as (left, top, velocity), in a lane of its own."""
    scenes, tracks = np.zeros(1, SCENE), np.zeros(1, TRACK)
    tracks["x"], tracks["y"], tracks["missile_x"], scenes["patrol_x"] = x, y, ABSENT, patrol
    for key, value in memory.items():
        tracks[key] = value
    for lane, (left, top, velocity) in enumerate(enemies):
        scenes["enemies"][0, lane] = scenes["enemy_is_submarine"][0, lane] = 1
        scenes["enemy_x"][0, lane, 0], tracks["enemy_velocity"][0, lane] = left, velocity
        scenes["enemy_top"][0, lane], scenes["enemy_bottom"][0, lane] = top, top + 9
    facts = np.zeros((len(MOVES) + 1, 1), np.float32)
    clearance.measure(scenes, tracks, facts)
    return dict(zip([*MOVES, "best"], facts[:, 0], strict=True))


def test_open_water_is_clear():
    assert set(measured(76, 90).values()) == {clearance.AMPLE}


def test_an_enemy_three_rows_below():
    found = measured(76, 78, [(80, 92, 0)])
    assert [found[move] for move in ("down", "still", "up", "best")] == [-1, 3, 5, 5]


def test_a_hit_that_is_steps_away_counts_once_there_is_no_escape():
    """On the bottom, in the left corner, the only way out is up."""
    found = measured(21, 141, [(49, 140, -4)])
    assert found["up"] >= 0 > found["still"]


def test_the_patrol_is_kept_at_the_length_of_a_refill():
    def surfacing(oxygen_bar, patrol):
        return measured(76, 50, patrol=patrol, patrol_speed=2, oxygen_bar=oxygen_bar)["up"]

    assert surfacing(60, 130) == surfacing(8, 40) == clearance.AMPLE
    assert surfacing(8, 130) < 0


@given(
    st.integers(21, 134),
    st.integers(46, 141),
    st.lists(st.tuples(st.integers(8, 150), st.integers(60, 145), st.integers(-8, 8)), max_size=4),
)
def test_agrees_with_a_search_that_skips_nothing(x, y, enemies):
    def gap(path):
        gaps, at = [clearance.AMPLE], np.array([x, y])
        for look, heading in enumerate(path, start=1):
            at = np.clip(at + 2 * np.array(heading), (21, 46), (134, 141))
            for left, top, velocity in enemies:
                corner = np.array([left + velocity * look / 2, top]) - at
                for low, high in (((0, 5), (16, 11)), ((4, 0), (12, 11))):
                    gaps.append(max(*(corner - high), *(low - corner - (8, 10))))
        return min(gaps)

    found = measured(x, y, enemies)
    for name in ("still", "down_left"):
        assert found[name] == max(gap([MOVES[name]] * 2 + [escape] * 8) for escape in MOVES.values())


def collisions_of_random_play(plugins):
    config = tidqn.configure(plugins=plugins, threads=1)
    pipeline, envs = Pipeline(config, 2, training=True), make_batch(config.env, config.settings, 2)
    random, action, hits = np.random.default_rng(0), np.zeros(2, int), 0
    step = envs.reset([0, 1])
    for _ in range(900):
        percept = pipeline.process(step, action)
        facts = percept.moment.facts
        hits += np.sum(facts["death"] * (facts["oxygen"] > 0.05) * (facts["depth"] > 0))
        # Downwards, so that both reach the lanes.
        action = np.where(
            percept.mask[:, 5] & (facts["depth"] < 0.5),
            5,
            explore(action, percept.mask, 1, random.random((2, 2))),
        )
        envs.send(action, percept.stopped)
        step = envs.recv()
    return hits


def test_the_graph_keeps_random_play_from_most_collisions():
    assert 4 * collisions_of_random_play(["masking"]) < collisions_of_random_play([])
