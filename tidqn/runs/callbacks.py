"""One sitting of training: builds the agent, and keeps the run's logs and checkpoints as it learns."""

import contextlib
import functools
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from tidqn.agents.agent import DQNAgent, OptionHeadsAgent
from tidqn.agents.loop import environment_seeds, learns_beside, shares_network
from tidqn.agents.processor import PluginProcessor
from tidqn.backend import FusedAdam, keras, limit_threads
from tidqn.dqn.network import InputShapes, architecture, build_q_model
from tidqn.dqn.replay import Replay
from tidqn.envs.catalogue import make_batch
from tidqn.runs.curves import TensorBoardLog, draw_learning_curve
from tidqn.runs.episodes import EpisodeLog
from tidqn.runs.folder import Run
from tidqn.runs.practice import practice_environments
from tidqn.runs.progress import Progress
from tidqn.runs.stopping import StopRequest
from tidqn.runs.transfer import Source, transfer
from tidqn.teaching.hooks import Training
from tidqn.teaching.pipeline import Pipeline, shapes_of

CURVE_POINTS = 500
DISPLAY_SECONDS = 0.5


def make_agent(pipeline: Pipeline, shapes: InputShapes, replay: Replay) -> DQNAgent:
    settings = pipeline.config.settings
    keras.utils.set_random_seed(settings.seed)
    agent = (OptionHeadsAgent if pipeline.design.heads else DQNAgent)(
        build_q_model(pipeline, shapes),
        nb_actions=len(pipeline.config.env.action_names),
        memory=replay,
        processor=PluginProcessor(pipeline),
        enable_double_dqn=settings.double,
        n_step=settings.n_step,
        gamma=settings.gamma,
        batch_size=settings.batch_size,
        nb_steps_warmup=settings.warmup,
        train_interval=settings.update_every,
        target_model_update=settings.target_every,
        delta_clip=settings.huber_delta,
    )
    torso = architecture(settings.network)
    # A torso's own learner knows its layers, so a subclass does not inherit it.
    if settings.differences and "_make_learner" in vars(type(torso)) and not shares_network(pipeline):
        agent._make_learner = functools.partial(torso._make_learner, cores=settings.cores)
    adam = keras.optimizers.Adam if torso.jit else FusedAdam
    agent.compile(adam(settings.learning_rate, epsilon=settings.adam_epsilon))
    return agent


class Trainer:
    def __init__(
        self,
        run: Run,
        pipeline: Pipeline,
        replay: Replay,
        display: Progress,
        source: Source | None,
        state: Mapping[str, Any] | None,
    ) -> None:
        """Writes nothing, so a run that is refused here leaves no trace."""
        config, settings = pipeline.config, pipeline.config.settings
        self._run, self._pipeline, self._replay, self._display = run, pipeline, replay, display
        threaded = architecture(settings.network).threaded
        limit_threads(settings.cores if threaded else 2 if learns_beside(pipeline) else 1)
        if state is not None:
            pipeline.chain.set_state(state["plugins"])
        self._practice = practice_environments(pipeline.chain, config)
        self._envs = self._practice or make_batch(config.env, settings, settings.envs)
        opening = self._envs.reset(
            environment_seeds(settings.seed, state["steps"] if state else 0, settings.envs)
        )
        self._opening = pipeline.process(opening, np.zeros(settings.envs, int))
        self._shapes = shapes_of(self._opening.inputs)
        self._agent = make_agent(pipeline, self._shapes, replay)
        self._learner = self._agent._learner
        self._rollout = self._agent._rollout(self._envs)
        tallies = {
            name: tally for plugin in config.plugins.values() for name, tally in plugin.tallies.items()
        }
        self._log = EpisodeLog(run.episodes_file, settings.envs, tallies)
        self._saved: int | None = None
        if state is not None:
            self._set_state(state)
        elif source is not None:
            weights, account = transfer(source, self._learner.network.get_weights())
            self._learner.network.set_weights(weights)
            self._learner.copy_to_target()
            display.say(account)

    def train(self, stop: StopRequest) -> None:
        config, rollout, chain = self._pipeline.config, self._rollout, self._pipeline.chain
        settings, folder = config.settings, self._run.folder
        start = f"from step {rollout.steps:,} " if rollout.steps else ""
        self._display.say(
            f"Training {config.label} on {settings.env} {start}to {settings.steps:,} steps, in {folder}"
        )
        self._log.rewrite()
        training = Training(
            folder, self._learner.network, self._pipeline.encode_openings, rollout.steps, len(self._log.rows)
        )
        chain.call("start_training", training=training)
        self._save()
        saved_at = shown_at = time.monotonic()
        plotted = rollout.steps
        with contextlib.closing(TensorBoardLog(folder / "tensorboard", rollout.steps)) as board:
            for view, counted in rollout.run(self._opening, settings.steps):
                training.steps = self._agent.step = rollout.steps
                if self._practice is not None:
                    chain.call("keep_starts", moment=view.moment, save=self._practice.save)
                if ended := self._log.record(view, counted, rollout.steps):
                    training.episodes += ended
                    chain.call("after_episodes", training=training)
                if rollout.steps - plotted >= settings.steps / CURVE_POINTS:
                    plotted = rollout.steps
                    board.add(rollout.steps, self._scalars())
                now = time.monotonic()
                if now - shown_at >= DISPLAY_SECONDS:
                    shown_at = now
                    self._show()
                if stop.signal is not None:
                    break
                if now - saved_at >= settings.checkpoint_seconds:
                    self._save()
                    saved_at = time.monotonic()
        self._save()
        self._show(last=True)
        self._display.close()
        draw_learning_curve(
            folder / "learning_curve.png", self._log.get_state(), f"{config.label} on {settings.env}"
        )
        chain.call("finish_training", training=training)
        if rollout.steps < settings.steps:
            self._display.say(f"Saved at step {rollout.steps:,}. Go on with: tidqn train --resume {folder}")
        else:
            self._display.say(f"Done. See how it plays with: tidqn evaluate {folder}")

    def close(self) -> None:
        self._envs.close()

    def _show(self, last: bool = False) -> None:
        recent, in_play = self._log.recent(), self._log.in_play()
        # Once the games in progress have outlasted the finished ones, those describe an older agent.
        measures, note = (in_play, " so far") if in_play["steps"] > recent.get("steps", 0) else (recent, "")
        shown = {key + note: value for key, value in measures.items() if key in ("score", *self._log.tallies)}
        rollout = self._rollout
        self._display.update(rollout.steps, rollout.settings.steps, rollout.steps_per_second, shown, last)

    def _scalars(self) -> dict[str, float]:
        rollout = self._rollout
        scalars = {f"episode/{name}": value for name, value in self._log.recent().items()}
        scalars |= {f"in_play/{name}": value for name, value in self._log.in_play().items()}
        scalars |= {"train/epsilon": rollout.epsilon, "train/steps_per_second": rollout.steps_per_second}
        if rollout.measures:
            scalars["train/loss"], scalars["train/mean_q"] = np.mean(rollout.measures, axis=0)
            rollout.measures.clear()
        return scalars

    def _save(self) -> None:
        config, rollout = self._pipeline.config, self._rollout
        if self._saved != rollout.steps:
            self._run.checkpoints.save(rollout.steps, self._get_state(), self._replay)
            self._saved = rollout.steps
        summary = {"env": config.settings.env, "variant": config.label, "seed": config.settings.seed}
        self._run.write_summary(
            {
                **summary,
                "steps": rollout.steps,
                "finished": rollout.steps >= config.settings.steps,
                "steps_per_second": round(rollout.steps_per_second, 1),
                "episodes": len(self._log.rows),
                "updates": rollout.updates,
                "epsilon": rollout.epsilon,
                "replay": len(self._replay),
                "recent": self._log.recent(),
            }
        )

    def _get_state(self) -> dict[str, Any]:
        supervisor = self._agent._supervisor
        return {
            "inputs": self._shapes,
            "heads": self._pipeline.design.heads,
            "weights": self._learner.network.get_weights(),
            "supervisor": None if supervisor is None else supervisor.get_state(),
            "plugins": self._pipeline.chain.get_state(),
            "learner": self._learner.get_state(),
            "rollout": self._rollout.get_state(),
            "episodes": self._log.get_state(),
        }

    def _set_state(self, state: Mapping[str, Any]) -> None:
        self._learner.network.set_weights(state["weights"])
        self._learner.set_state(state["learner"])
        if self._agent._supervisor is not None:
            self._agent._supervisor.set_state(state["supervisor"])
        self._rollout.set_state(state["rollout"])
        self._log.set_state(state["episodes"])
        self._saved = state["steps"]
