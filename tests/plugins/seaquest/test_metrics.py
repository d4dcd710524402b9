import numpy as np
from hypothesis import given, settings, strategies as st

from tidqn import GameTrace
from tidqn.plugins.seaquest import ram
from tidqn.plugins.seaquest.plugin import Seaquest


def measure(memory):
    return Seaquest().measure_game(GameTrace(np.empty(0), np.empty(0), {}, memory))


def memory_of(held, dying=()):
    memory = np.zeros((len(held), 128), np.uint8)
    memory[:, ram.DIVERS_HELD] = held
    memory[list(dying), ram.DEATH_TIMER] = 9
    return memory


def test_a_game_worked_by_hand():
    #       0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20
    held = [0, 0, 0, 1, 1, 2, 2, 2, 1, 1, 1, 1, 2, 4, 5, 6, 6, 5, 6, 6, 5]
    metrics = measure(memory_of(held, dying=[6, 7, 16]))
    assert [metrics[name] for name in ("max_divers", "total_divers", "rescues", "deaths")] == [6, 8, 1, 2]
    assert [metrics[f"steps_{k}_to_{k + 1}_sum"] for k in range(6)] == [3, 2 + 4, 1, 0, 1, 1 + 1]
    assert [metrics[f"steps_{k}_to_{k + 1}_count"] for k in range(6)] == [1, 2, 1, 1, 1, 2]


def test_a_game_of_no_steps_has_every_column():
    metrics = measure(memory_of([0]))
    assert len(metrics) == 16
    assert set(metrics.values()) == {0}


def test_no_ram_gives_no_metrics():
    assert measure(None) is None


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([-1, 0, 0, 1, 1]), max_size=60))
def test_transition_times_match_a_stopwatch(changes):
    held, waited, times = [0], 0, [[] for _ in range(6)]
    for change in changes:
        before, after = held[-1], min(max(held[-1] + change, 0), 6)
        waited += 1
        if after > before:
            times[before].append(waited)
        if after != before:
            waited = 0
        held.append(after)
    metrics = measure(memory_of(held))
    for k, spans in enumerate(times):
        assert metrics[f"steps_{k}_to_{k + 1}_sum"] == sum(spans)
        assert metrics[f"steps_{k}_to_{k + 1}_count"] == len(spans)


def test_rescues_in_real_play_match_the_games_own_counter(played):
    counter = played.memory[:, ram.RESCUES]
    assert measure(played.memory)["rescues"] == counter[-1] - counter[0] > 0
