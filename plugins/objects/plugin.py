"""The hooks of the objects that a graph declares."""

import functools
import math
import operator
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from gymnasium import spaces
from pydantic import Field

from tidqn import AgentDesign, Context, Finding, Moment, Plugin, PluginSettings, Step, UserError, hookimpl
from tidqn.plugins.objects.scene import GRAPH_KEYS, LARGEST, PLAYER, TASK_KEYS, check_regions, read_scene

if TYPE_CHECKING:
    from tidqn.plugins.objects.motion import MotionLearner
    from tidqn.plugins.objects.reader import Reader


class ObjectsSettings(PluginSettings):
    seek: Annotated[float, Field(ge=0)] = 1.0
    """The potential of being at what a task seeks. It falls to 0 over the image's diagonal."""


class Objects(Plugin):
    """Finds and follows the objects that a graph declares, and serves its `avoid` and `seek`."""

    Settings = ObjectsSettings
    needs = ("graph",)
    graph_keys, task_keys = GRAPH_KEYS, TASK_KEYS
    graphs: ClassVar[Mapping[str, Path]] = {
        path.stem: path for path in sorted(Path(__file__).with_name("graphs").glob("*.yaml"))
    }

    @classmethod
    def facts_for(cls, graph: Any) -> tuple[str, ...]:
        return () if (scene := read_scene(graph)) is None else scene.facts

    @classmethod
    def settings_for(cls, graph: Any) -> Mapping[str, Any]:
        return {"max_pool": True} if (scene := read_scene(graph)) and scene.max_pool else {}

    @hookimpl
    def setup(self, context: Context) -> None:
        graph, env, scene = context.graph, context.env, read_scene(context.graph)
        if scene is None:
            raise UserError(
                "Plugin 'objects' needs a graph with 'objects'. `tidqn objects ENV` writes a first one."
            )
        if scene.game and env.game and _letters(scene.game) != _letters(env.game):
            raise graph.entries["game"].fault(
                f"this graph is for {scene.game}, not {env.id}. Give its --env."
            )
        self._scene, self._context, self._actions = scene, context, len(env.action_names)
        self._path, self._shape = image_of(env)
        check_regions(scene, graph.entries, *self._shape[:2])
        if scene.max_pool and not context.settings.max_pool:
            warnings.warn(
                "The graph asks for max-pooled frames. Without them it may miss objects.", stacklevel=1
            )
        self._avoid, self._seek = (
            np.array([[kind in named.get(task, ()) for kind in scene.kinds] for task in graph.tasks])
            for named in (scene.avoid, scene.seek)
        )
        self._margins = np.array([kind.margin for kind in scene.kinds.values()])
        self._heads = np.array([graph.heads.index(task.head) for task in graph.tasks.values()])
        self._masking, shaping = (context.plugin_settings.get(name) for name in ("masking", "shaping"))
        self._shields = bool(self._avoid.any() and self._masking and self._masking.forbid)
        self._causes = np.full((1, self._actions), -1)
        self._pays = bool(self._seek.any() and shaping and shaping.progress)

    @functools.cached_property
    def _reader(self) -> "Reader":
        # numba is slow to import, and listing plugins or refusing a run must not wait for it.
        from tidqn.plugins.objects.reader import Reader

        return Reader(self._scene, self._context.size, *self._shape[:2])

    @functools.cached_property
    def _learner(self) -> "MotionLearner":
        from tidqn.plugins.objects.motion import MotionLearner

        return MotionLearner(self._context.size, self._actions, self._reader.size)

    @hookimpl
    def design_agent(self, design: AgentDesign) -> None:
        design.potentials.add("seek")

    @hookimpl
    def extract_facts(self, step: Step) -> Mapping[str, np.ndarray]:
        frames = functools.reduce(operator.getitem, self._path, step.observation)
        return self._reader.read(frames, step.first, step.info.get("lives", np.zeros(len(frames))))

    @hookimpl
    def extract_objects(self, facts: Mapping[str, np.ndarray]) -> np.ndarray:
        last_action = facts["action"][:, None] == np.arange(self._actions)  # It may stick.
        return np.concatenate([*self._reader.encode(), last_action], axis=1, dtype=np.float32)

    @hookimpl
    def locate_player(self, facts: Mapping[str, np.ndarray]) -> np.ndarray:
        centre = np.column_stack([facts[f"{PLAYER}.x"], facts[f"{PLAYER}.y"]]) / self._shape[1::-1]
        return np.where(facts[f"{PLAYER}.count"][:, None], centre, np.nan)

    @hookimpl(tryfirst=True)  # So where the graph's rules forbid all that is safe, they give way.
    def mask_actions(self, moment: Moment) -> np.ndarray | None:
        if not self._shields:
            return None
        from tidqn.plugins.objects.shield import judge

        reader, first, eligible = self._reader, moment.step.first, moment.graph.eligible
        if self._context.training:
            self._learner.learn(reader.tracks[:, 0, :1], moment.action, ~first & ~reader.dying)
        if self._masking and self._masking.own_head:
            eligible = eligible & (moment.head[:, None] == self._heads)
        motion = self._learner.motion
        going = motion.velocity[moment.action] * ~first[:, None]
        avoided = reader.held * (eligible @ self._avoid)
        self._causes = judge(reader.tracks, avoided, self._margins, going, motion)
        return self._causes < 0

    @hookimpl
    def explain_mask(self) -> Mapping[str, Sequence[int]] | None:
        return {words: actions for words, _, actions in self._dodged()} if self._shields else None

    def _dodged(self) -> Iterator[tuple[str, list[float], list[int]]]:
        """For each cause of the first environment's last mask: its words, its box and the actions."""
        causes, tracks = self._causes[0], self._reader.tracks[0]
        for cause in np.unique(causes[causes >= 0]):
            kind, track = divmod(cause, tracks.shape[1])
            low, high = tracks[kind, track, :4].reshape(2, 2)
            x, y = (low + high) / 2
            words = f"the shield, which was dodging the {list(self._scene.kinds)[kind]} at ({x:.0f}, {y:.0f})"
            yield words, [*low.tolist(), *(high - low).tolist()], np.flatnonzero(causes == cause).tolist()

    @hookimpl
    def shape_reward(self, moment: Moment) -> Mapping[str, np.ndarray] | None:
        if not self._pays:
            return None
        now = np.where(moment.terminal, 0.0, self._potential(moment.graph))
        return {"seek": self._context.settings.gamma * now - self._potential(moment.before)}

    def _potential(self, state: Any) -> np.ndarray:
        """For each eligible task, the nearness of the nearest thing that it seeks."""
        distances = np.array([state.values[f"{kind}.distance"] for kind in self._scene.kinds]).T
        nearness = np.maximum(1 - distances / math.hypot(*self._shape[:2]), 0)
        by_task = (nearness[:, None] * self._seek).max(axis=2)
        return self.settings.seek * (by_task * state.eligible).sum(axis=1)

    @hookimpl
    def locate_objects(self, frame: np.ndarray) -> Mapping[str, Sequence[Sequence[float]]] | None:
        if frame.shape != self._shape:  # The environment renders something else than it shows the agent.
            return None
        found = {name: boxes.tolist() for name, boxes in self._reader.finder.boxes(frame).items()}
        return found | {words: [box] for words, box, _ in self._dodged()}

    @hookimpl
    def explain_findings(self, states: Any, stalled: np.ndarray) -> Sequence[Finding]:
        from tidqn.plugins.objects.findings import lost, sought

        given = self._scene, self._context.graph, states.values
        return [*lost(*given), *sought(*given, stalled)]

    @hookimpl
    def get_state(self) -> Mapping[str, Any] | None:
        return {"motion": self._learner.get_state()} if self._shields else None

    @hookimpl
    def set_state(self, state: Mapping[str, Any]) -> None:
        self._learner.set_state(state["motion"])


def _letters(game: str) -> str:
    return "".join(filter(str.isalnum, game.rpartition("/")[2].partition("-v")[0])).casefold()


def image_of(env: Any) -> tuple[tuple[Any, ...], tuple[int, ...]]:
    """The keys that lead to the largest RGB image in an environment's observation, and its shape."""
    found = max(_images(env.observation_space, ()), key=lambda image: np.prod(image[1]), default=None)
    if found is None or max(found[1]) > LARGEST:
        raise UserError(
            f"Objects are read from an RGB image: bytes of height x width x 3, up to {LARGEST:,} a side. "
            f"{env.id} shows {str(env.observation_space)[:200]}. To use what it renders, wrap it in "
            "gymnasium.wrappers.AddRenderObservation."
        )
    return found


def _images(space: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], tuple[int, ...]]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _images(part, (*path, key))
    elif isinstance(space, spaces.Box) and space.dtype == np.uint8 and space.shape[2:] == (3,):
        yield path, space.shape
