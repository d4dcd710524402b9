from types import SimpleNamespace

import numpy as np
import pytest

from tidqn.explain.masks import Ban, MaskLog

GRAPH = """\
    tasks:
      go:
        priority: 1
        forbid: [{when: obs == 1, actions: [left]}]
        prefer: [{when: 0 < obs < 3, actions: right}]
      stay:
        forbid: [{when: obs == 3, actions: [left]}, {when: obs == 4, actions: [left, right]}]
"""
GO = Ban("masked", (0,), "the forbid rule of go when obs == 1 (line 4)")
PREFER = Ban("masked", (0,), "the prefer rule of go when 0 < obs < 3 (line 5), in favour of other actions")
STAY = Ban("masked", (0,), "the forbid rule of stay when obs == 3 (line 7)")
ALL = Ban("ignored", (0, 1), "the forbid rule of stay when obs == 4 (line 7)")


@pytest.mark.parametrize(
    ("masking", "bans"),
    [
        ({}, [(GO,), (), (STAY,), (ALL,)]),
        ({"prefer": True}, [(GO,), (PREFER,), (STAY,), (ALL,)]),
        ({"prefer": True, "forbid": False}, [(PREFER,), (PREFER,), (), ()]),
        ({"own_head": True}, [(GO,), (), (), ()]),
    ],
)
def test_a_mask_is_put_down_to_the_rules_that_the_run_heeds(scripted, masking, bans):
    recording, _ = scripted(GRAPH, "R", plugins=["masking", "options"], masking=masking)
    assert recording.bans == [(), *bans, ()]


def test_a_plugins_own_mask_is_not_put_down_to_a_rule_that_agrees(scripted, tmp_path):
    (tmp_path / "counter.py").write_text(
        "import tidqn\n"
        "class Counter(tidqn.Plugin):\n"
        "    calls = 0\n"
        "    @tidqn.hookimpl\n"
        "    def mask_actions(self):\n"
        "        self.calls += 1\n"
        "        return [[self.calls != 2, self.calls != 4]]\n"
    )
    plugin = str(tmp_path / "counter.py")
    (ban,) = scripted(GRAPH, "R", plugins=[plugin])[0].bans[1]
    assert (ban.effect, ban.actions, "counter" in ban.by) == ("masked", (0,), True)
    # At cell 3 the plugin takes `right` first, so the graph's mask would leave nothing.
    first, second = scripted(GRAPH, "R", plugins=[plugin, "masking"])[0].bans[3]
    assert (first, second) == (Ban("masked", (1,), ban.by), Ban("ignored", (0,), STAY.by))


def test_the_environments_own_mask_is_named(scripted, step_of):
    _, actor = scripted("tasks: {go: {forbid: [left]}}", "R", plugins=["masking"])
    moment = actor.pipeline.process(step_of(0, first=True), np.zeros(1, int)).moment
    log, legal = MaskLog(actor.pipeline.config.graph, ["masking"]), np.array([[True, False]])
    log.add(SimpleNamespace(moment=moment, mask=legal, legal=legal, masks={"masking": ~legal}), {})
    assert log.finish(actor.pipeline.chain) == [
        (
            Ban("masked", (1,), "the environment", binding=True),
            Ban("ignored", (0,), "the forbid rule of go (task on line 1)"),
        )
    ]
