"""Seaquest's hooks."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from tidqn import AgentDesign, Context, GameTrace, Plugin, Section, Step, UserError, hookimpl
from tidqn.plugins.seaquest import geometry as g
from tidqn.plugins.seaquest.columns import FACTS, INPUTS, TRACKED
from tidqn.plugins.seaquest.metrics import measure
from tidqn.plugins.seaquest.mirror import mirror
from tidqn.plugins.seaquest.published import METRICS, beside_the_thesis

if TYPE_CHECKING:
    from tidqn import Results


class Seaquest(Plugin):
    """Reads Seaquest's screen: divers, oxygen, objects and events. Loads by itself for that game."""

    supplies = FACTS
    environments = ("ALE/Seaquest-v*", "Seaquest*-v*")
    graphs: ClassVar[Mapping[str, Path]] = {
        name: Path(__file__).with_name(f"{name}.yaml") for name in ("seaquest", "seaquest-thesis")
    }
    agents: ClassVar[Mapping[str, Path]] = {
        name: Path(__file__).parent / "agents" / name for name in ("seaquest-taught", "seaquest-pixels")
    }
    tallies: ClassVar[Mapping[str, tuple[Literal["sum", "max"], str]]] = {
        "max_divers": ("max", "divers"),
        "total_divers": ("sum", "pickup"),
        "rescues": ("sum", "rescue"),
    }
    metrics = METRICS
    object_names = INPUTS
    """The columns of `extract_objects`."""

    _tracks: np.ndarray | None = None

    @hookimpl
    def setup(self, context: Context) -> None:
        if context.env.observation_space.shape != g.SCREEN_SHAPE:
            raise UserError(
                f"The seaquest plugin reads the game's RGB screen, which {context.env.id} does not give."
            )
        self._mirror = mirror(context.env.action_names)

    @hookimpl
    def design_agent(self, design: AgentDesign) -> None:
        design.mirror = self._mirror

    @hookimpl
    def extract_facts(self, step: Step) -> Mapping[str, np.ndarray]:
        # numba is slow to import, and listing plugins or refusing a run must not wait for it.
        from tidqn.plugins.seaquest import clearance, screen, tracking

        scenes = self._scenes = screen.read_scenes(step.observation)
        if self._tracks is None or len(self._tracks) != len(scenes):
            self._tracks = np.zeros(len(scenes), tracking.TRACK)
        unread = self._tracks["y"] == 0  # The submarine is never that high.
        facts = np.empty((len(FACTS), len(scenes)), np.float32)
        tracking.advance(scenes, np.logical_or(step.first, unread), self._tracks, facts)
        clearance.measure(scenes, self._tracks, facts[len(TRACKED) :])
        return dict(zip(FACTS, facts, strict=True))

    @hookimpl
    def extract_objects(self) -> np.ndarray:
        from tidqn.plugins.seaquest.inputs import encode

        if self._tracks is None:
            raise RuntimeError("extract_objects encodes the step that extract_facts read: call that first.")
        return encode(self._scenes, self._tracks)

    @hookimpl
    def locate_player(self, facts: Mapping[str, np.ndarray]) -> np.ndarray:
        x, y = facts["submarine_x"] + g.SUBMARINE_WIDTH / 2, facts["submarine_y"] + g.SUBMARINE_HEIGHT / 2
        return np.where(facts["dying"][:, None], np.nan, np.column_stack([x, y]) / g.SCREEN_SHAPE[1::-1])

    @hookimpl
    def measure_game(self, trace: GameTrace) -> Mapping[str, float] | None:
        return None if trace.ram is None else measure(trace.ram)

    @hookimpl
    def report_sections(self, results: "Results") -> Sequence[Section]:
        return [beside_the_thesis(results)]

    @hookimpl
    def locate_objects(self, frame: np.ndarray) -> Mapping[str, Sequence[Sequence[float]]]:
        from tidqn.plugins.seaquest.screen import find_boxes

        return find_boxes(frame)
