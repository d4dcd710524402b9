"""A user's plugin for Breakout, which implements every released hook with all of its arguments."""

import json
from pathlib import Path
from typing import ClassVar

import numpy as np
from matplotlib.figure import Figure

import tidqn

GRAPH = """
conditions:
  on_the_left: paddle < 0
tasks:
  go_right:
    needs: [on_the_left]
    done: paddle >= 0
    reward: 1
    progress: paddle
    forbid: [LEFT]
  stay:
    needs: [not on_the_left]
    prefer: [{actions: [NOOP], reward: 0.01}]
constraints:
  keep_lives: {never: lives < prev(lives), penalty: 1}
"""


class SmallValues(tidqn.AuxiliaryLoss):
    def __init__(self, handed):
        self.handed = handed

    def prepare(self, batch):
        self.handed["batch"] = batch
        for column in (batch.action, batch.reward, batch.discount, batch.head, batch.next_head):
            assert column.shape == (8,)
        assert batch.mask.shape == batch.next_mask.shape == (8, 4)
        assert batch.inputs["observation"].shape == batch.next_inputs["observation"].shape == (8, 1, 2)
        return {"weight": np.full(8, 0.01, np.float32)}

    def __call__(self, network, inputs, data):
        from tidqn.backend import keras

        self.handed["network"] = network
        return keras.ops.mean(data["weight"][:, None, None] * network(inputs) ** 2)


class Paddle(tidqn.Plugin):
    """Where Breakout's paddle is."""

    class Settings(tidqn.PluginSettings):
        toll: float = 0.0
        """What each step costs."""

    needs = ("graph",)
    supplies = ("paddle", "one")
    conflicts: ClassVar = {"options": "both choose the head."}
    environments = ("ALE/Breakout-v*",)
    graphs: ClassVar = {"paddle": Path("paddle.yaml")}
    agents: ClassVar = {"paddle-trained": Path("run")}
    tallies: ClassVar = {"ones": ("sum", "one"), "rightmost": ("max", "paddle")}
    metrics: ClassVar = {"moves": tidqn.Metric("Paddle moves", "higher", histogram=True, group="The paddle")}

    called: ClassVar = set()
    handed: ClassVar = {}
    """One of each kind of object that the hooks were given."""

    def __init__(self, settings=None):
        super().__init__(settings)
        self.sittings, self.start, self.starts_used = 0, None, 0

    def note(self, hook, **handed):
        self.called.add(hook)
        self.handed.update(handed)

    @tidqn.hookimpl
    def setup(self, context):
        env, graph = context.env, context.graph
        task = graph.tasks["go_right"]
        self.note("setup", context=context, env=env, graph=graph, task=task, need=task.needs[0])
        self.note("setup", rule=task.forbid[0], condition=graph.conditions["on_the_left"])
        self.note("setup", constraint=graph.constraints["keep_lives"])
        if self.settings.toll < 0:
            raise tidqn.UserError("paddle.toll cannot be negative.")
        assert isinstance(context, tidqn.Context)
        assert (env.id, env.game, env.first_action) == ("ALE/Breakout-v5", "breakout", 0)
        assert env.action_names == graph.action_names == ("NOOP", "FIRE", "RIGHT", "LEFT")
        assert env.observation_space.shape == (210, 160, 3)
        assert "paddle" in context.plugins and context.settings.gamma == 0.9
        assert graph.heads == ("go_right", "stay") and graph.completion == ("on_the_left",)
        assert graph.dag.has_edge("on_the_left", "stay") and task.forbid[0].actions == (3,)
        self.size, self.restored, self.heads = context.size, context.restored, graph.heads

    @tidqn.hookimpl
    def design_agent(self, design):
        self.note("design_agent", design=design)
        assert isinstance(design, tidqn.AgentDesign)
        design.side_inputs.append(tidqn.SideInput("eligible", "hidden", layers=(3,)))
        design.heads = self.heads
        design.supervisor, design.mask_by_product, design.env_reward = False, False, True
        design.losses.append(SmallValues(self.handed))
        design.mirror = tidqn.Mirror(when=0, columns=(0, 1), signs=(1, -1), actions=(0, 1, 3, 2))

    @tidqn.hookimpl
    def extract_facts(self, step, facts):
        self.note("extract_facts", step=step)
        assert isinstance(step, tidqn.Step) and "paddle" not in facts
        for column in (step.reward, step.terminated, step.truncated, step.first):
            assert column.shape == (self.size,)
        return {
            "paddle": step.observation[:, 190, 8:152, 0].argmax(axis=1) / 64 - 1,
            "one": np.ones(self.size),
        }

    @tidqn.hookimpl
    def extract_objects(self, step, facts):
        self.note("extract_objects")
        return np.stack([facts["paddle"], step.observation[:, 100].mean(axis=(1, 2)) / 255], axis=1).astype(
            np.float32
        )

    @tidqn.hookimpl
    def end_episodes(self, moment):
        self.note("end_episodes", moment=moment, graph_state=moment.graph)
        assert isinstance(moment, tidqn.Moment)
        assert moment.step.info["lives"].shape == (self.size,)
        assert moment.action.shape == moment.terminal.shape == moment.head.shape == (self.size,)
        for state in (moment.graph, moment.before):
            for tasks in (state.eligible, state.completed, state.achieved, state.rewards):
                assert tasks.shape == (self.size, 2)
            for one in (state.conditions, state.broken, state.penalties, state.preferring, state.forbidding):
                assert one.shape == (self.size, 1)
            assert state.potential.shape == (self.size,)
        return moment.graph.values["steps"] >= 10

    @tidqn.hookimpl
    def choose_head(self, moment):
        self.note("choose_head")
        return moment.graph.eligible.argmax(axis=1)

    @tidqn.hookimpl
    def mask_actions(self, moment):
        self.note("mask_actions")
        assert (moment.head == (moment.facts["paddle"] >= 0)).all()
        return np.tile([False, False, True, True], (self.size, 1))

    @tidqn.hookimpl
    def side_inputs(self, moment):
        self.note("side_inputs")
        return {"eligible": moment.graph.eligible}

    @tidqn.hookimpl
    def shape_reward(self, moment):
        self.note("shape_reward")
        return {"toll": np.where(moment.step.first, 0, -self.settings.toll)}

    @tidqn.hookimpl
    def start_training(self, training):
        self.note("start_training", training=training)
        assert isinstance(training, tidqn.Training) and (training.steps > 0) == self.restored
        inputs = training.encode(np.zeros((3, 210, 160, 3), np.uint8))
        assert training.network(inputs).shape == (3, 2, 4)
        assert training.network.activations(inputs)["q"].shape == (3, 4)
        assert len(training.network.get_weights()) == len(training.network.model.weights)
        self.sittings += 1

    @tidqn.hookimpl
    def choose_start(self, row):
        self.note("choose_start")
        assert 0 <= row < self.size
        self.starts_used += self.start is not None
        return self.start

    @tidqn.hookimpl
    def keep_starts(self, moment, save):
        self.note("keep_starts")
        if moment.graph.values["steps"][0] == 3:
            self.start = save(0)

    @tidqn.hookimpl
    def after_episodes(self, training):
        self.note("after_episodes")
        assert training.episodes > 0

    @tidqn.hookimpl
    def finish_training(self, training):
        self.note("finish_training")
        notes = {"sittings": self.sittings, "steps": training.steps, "starts_used": self.starts_used}
        with tidqn.atomic_write(training.folder / "paddle.json") as file:
            file.write(json.dumps(notes).encode())

    @tidqn.hookimpl
    def get_state(self):
        self.note("get_state")
        return {"sittings": self.sittings, "saved": {"start": self.start}}

    @tidqn.hookimpl
    def set_state(self, state):
        self.note("set_state")
        assert self.restored
        self.sittings, self.start = state["sittings"], state["saved"]["start"]

    @tidqn.hookimpl
    def measure_game(self, trace):
        self.note("measure_game", trace=trace)
        assert isinstance(trace, tidqn.GameTrace)
        steps = len(trace.actions)
        assert trace.ram.shape == (steps + 1, 128)
        assert (len(trace.rewards), len(trace.info["lives"])) == (steps, steps + 1)
        return {"moves": float((trace.actions >= 2).sum())}

    @tidqn.hookimpl
    def report_sections(self, results):
        [variant] = results.variants
        self.note("report_sections", results=results, variant=variant, spread=variant.spread("moves"))
        assert isinstance(results, tidqn.Results) and isinstance(variant, tidqn.Variant)
        assert (variant.games, variant.count("moves"), variant.budget) == (2, 2, "80")
        assert (variant.train_seeds, variant.test_seeds, len(variant.runs)) == ([7], [1, 2], 1)
        assert variant.grid("moves", most=5).tolist() == [variant.column("moves").tolist()]
        row = [variant.name, variant.spread("moves").mean, variant.by_seed("moves")[0]]
        title, header = results.metrics["moves"].title, ["Variant", "Mean", "First seed"]
        table = tidqn.Table("paddle", title, header, [row], note="Both ways.", italics={(0, 1)}, decimals=1)
        figure = Figure()
        figure.add_subplot().plot(variant.column("moves"))
        chart = tidqn.Chart("by-game", "Moves by game", figure, note="In order.")
        return [tidqn.Section("About the paddle", [results.conditions, table, chart])]

    @tidqn.hookimpl
    def locate_objects(self, frame):
        self.note("locate_objects")
        return {"the_paddle": [(8 + frame[190, 8:152, 0].argmax(), 189, 16, 4)]}

    @tidqn.hookimpl
    def map_states(self, play):
        self.note("map_states", play=play)
        assert isinstance(play, tidqn.Play) and play.gamma == 0.9
        assert play.states.shape == play.rewards.shape == play.terminal.shape == play.cut.shape
        steps = np.arange(5)
        points = {name: layer[:, :2] for name, layer in play.activations(steps).items()}
        return tidqn.StateMaps(
            "Two units", "Of each layer.", steps, points, "one", dict.fromkeys(points, 1.0)
        )
