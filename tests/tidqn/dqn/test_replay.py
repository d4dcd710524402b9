import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from tidqn.dqn.events import EventTables
from tidqn.dqn.replay import Replay

GAMMA, HEADS = 0.9, 2


def history(seed, rows, envs):
    """Each environment's steps as a list of dicts, with frames that are all different."""
    random = np.random.default_rng(seed)
    return [
        [
            {
                "frame": 1 + row * envs + column,
                "first": row == 0 or random.random() < 0.2,
                "terminal": random.random() < 0.2,
                "action": int(random.integers(3)),
                "reward": float(random.integers(-3, 4)),
                "mask": random.random(3) < 0.5,
                "head": int(random.integers(HEADS)),
            }
            for row in range(rows)
        ]
        for column in range(envs)
    ]


def fill(replay, lanes):
    for cells in zip(*lanes, strict=True):
        row = {key: np.array([cell[key] for cell in cells]) for key in cells[0]}
        replay.add({"x": row.pop("frame")}, **row)


def naive_stack(lane, row, length):
    frames = [lane[row]["frame"]]
    while len(frames) < length and not lane[row]["first"]:
        row -= 1
        frames.insert(0, lane[row]["frame"])
    return [0] * (length - len(frames)) + frames


def naive_transitions(lanes, kept_rows, stack, n_step):
    found = {}
    for lane in lanes:
        for start in range(max(0, len(lane) - kept_rows + stack - 1), len(lane) - 1):
            row, total, discount = start, 0.0, 1.0
            while row - start < n_step and row + 1 < len(lane) and not lane[row + 1]["first"] and discount:
                row += 1
                total += discount * lane[row]["reward"]
                discount *= 0 if lane[row]["terminal"] else GAMMA
            if row > start:
                found[lane[start]["frame"]] = [
                    *naive_stack(lane, start, stack),
                    *naive_stack(lane, row, stack),
                    *(lane[start + 1]["action"], total, discount, lane[start]["head"], lane[row]["head"]),
                    *lane[row]["mask"].astype(int),
                ]
    return found


def as_rows(batch):
    columns = [batch.inputs["x"], batch.next_inputs["x"], batch.action, batch.reward, batch.discount]
    table = np.column_stack([*columns, batch.head, batch.next_head, batch.next_mask])
    return dict(zip(batch.inputs["x"][:, -1].tolist(), table.tolist(), strict=True))


def everything(replay):
    cells = np.concatenate([replay.cells(head) for head in range(HEADS)])
    return as_rows(replay.transitions(cells))


@settings(max_examples=150)
@given(
    st.integers(0, 999),
    st.integers(1, 40),
    st.integers(1, 3),
    st.integers(1, 4),
    st.integers(1, 5),
    st.integers(1, 12),
)
def test_agrees_with_a_naive_model_and_survives_a_checkpoint(seed, rows, envs, stack, n_step, spare):
    kept, lanes = stack + spare, history(seed, rows, envs)
    replay, copy = (
        Replay(kept * envs, envs, frame_stack=stack, n_step=n_step, gamma=GAMMA, heads=HEADS) for _ in "ab"
    )
    fill(replay, lanes)
    expected, found = naive_transitions(lanes, kept, stack, n_step), everything(replay)
    assert len(replay) == len(expected)
    assert found == {frame: pytest.approx(row, abs=1e-5) for frame, row in expected.items()}
    oldest = max(0, rows - kept)
    copy.restore(oldest, replay.export(oldest, rows))
    assert everything(copy) == found


def test_a_head_samples_all_of_its_own_transitions_and_no_others():
    replay, lanes = Replay(40, 2, gamma=GAMMA, heads=HEADS), history(0, 50, 2)
    fill(replay, lanes)
    expected = naive_transitions(lanes, 20, 1, 1)
    for head in range(HEADS):
        batches = (replay.draw(500, np.random.default_rng(seed)) for seed in range(20))
        drawn = as_rows(next(batch for batch in batches if batch.head[0] == head))
        assert drawn.keys() == {frame for frame, row in expected.items() if row[5] == head}
    assert as_rows(replay.sample(1000, np.random.default_rng(0))).keys() == expected.keys()


def test_a_return_stops_short_of_an_exploratory_action():
    lane = history(0, 6, 1)[0]
    for row, cell in enumerate(lane):
        cell |= {"first": row == 0, "terminal": False, "reward": 1.0, "explored": row == 3}
    replay = Replay(10, 1, n_step=3, gamma=0.5, heads=HEADS)
    fill(replay, [lane])
    batch = replay.transitions(np.arange(4))
    assert batch.reward.tolist() == [1.5, 1, 1.75, 1.5]
    assert batch.discount.tolist() == [0.25, 0.5, 0.125, 0.25]


def test_a_rare_event_is_rehearsed_as_much_as_a_common_one():
    lane = history(0, 1000, 1)[0]
    for row, cell in enumerate(lane):
        cell |= {
            "first": row == 0,
            "head": 0,
            "event": 1 if row == 100 else 2 * (row > 500 and row % 10 == 0),
        }
    replay = Replay(1000, 1, gamma=GAMMA, events=EventTables(share=0.5, reach=1))
    fill(replay, [lane])
    landings = replay.draw(4000, np.random.default_rng(0)).next_inputs["x"].ravel() - 1
    assert np.mean(landings == 100) == pytest.approx(0.25, abs=0.03)
    assert np.mean((landings > 500) & (landings % 10 == 0)) == pytest.approx(0.275, abs=0.03)


@given(seed=st.integers(0, 999), rows=st.integers(8, 60), envs=st.integers(1, 3), stack=st.integers(1, 3))
def test_event_tables_draw_only_transitions_that_replay_holds(seed, rows, envs, stack):
    lanes, random = history(seed, rows, envs), np.random.default_rng(seed)
    for cell in (cell for lane in lanes for cell in lane):
        cell["event"] = int(random.integers(3))
    replay = Replay(16 * envs, envs, frame_stack=stack, gamma=GAMMA, heads=HEADS, events=EventTables(0.9, 4))
    fill(replay, lanes)
    if batch := replay.draw(50, random):
        held = replay.transitions(replay.cells(batch.head[0])).inputs["x"].tolist()
        assert all(drawn in held for drawn in batch.inputs["x"].tolist())
