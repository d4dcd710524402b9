"""`masking.margin`, which makes a network learn the rules that it trains under."""

import pytest

import tidqn


def test_a_masked_action_sinks_by_the_margin_and_the_others_keep_their_values(tiny, tmp_path):
    rules = "prefer: [{actions: [1], reward: 1}], forbid: [{when: obs == 1, actions: [1]}]"
    gaps = []
    for margin in (0, 3):
        settings = {"plugins": "shaping,masking", "masking": {"margin": margin}, "munchausen": 0, "gamma": 0}
        config = tiny(graph=f"tasks: {{walk: {{{rules}}}}}", steps=1500, **settings)
        player = tidqn.load_player(tidqn.train(config, tmp_path / str(margin), progress=False))
        values = [(player.act(cell), player.q_values)[1] for cell in (0, 1)]
        assert values[0] == pytest.approx([0, 1], abs=0.2)
        gaps.append(values[1][0] - values[1][1])
    assert gaps[0] < 1 and gaps[1] > 2.8


def test_it_is_refused_with_a_product_mask(tiny):
    with pytest.raises(tidqn.UserError, match="margin needs form=exclude"):
        tiny(graph="tasks: {walk: {}}", plugins="masking", masking={"margin": 1, "form": "product"})
