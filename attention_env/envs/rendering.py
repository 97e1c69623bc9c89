"""Rendering: each scene's recent frames, as a picture or in a window."""

import math
import time
import warnings
from collections import deque
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from attention_env.drawing import MEMORY, Canvas, Page, Pane, SceneInfo, Snapshot, draw, natural_size
from attention_env.drawing.snapshot import Array, Components, Running
from attention_env.drawing.window import Window, has_display
from attention_env.envs.batch import Batch
from attention_env.envs.capture import Capture, copy_records
from attention_env.envs.scoring import FrameScore
from attention_env.scenario import COLOURS, SHAPES, Scenario
from attention_env.world.painting import Painter

_FOLLOWED = 16  # scenes of a batch that keep every frame; the rest keep those that are rendered
_SHOWN = 4  # scenes of a batch in the window
_NO_DISPLAY = (
    "render_mode='human' shows nothing, because there is no display. Use render_mode='rgb_array', "
    "or record with: attention-env play SCENARIO --record episode.gif"
)
_NOT_SCORED = Running(math.nan, math.nan, math.nan)


class _Episode(NamedTuple):
    info: SceneInfo
    painter: Painter | None  # under pixel perception


class _Frame(NamedTuple):
    """A whole frame's looks. Each field has a leading scene axis."""

    capture: Capture  # of the last look, but with the tracks that were predicted before the first
    measured: Array  # (slots,) bool, by any of the looks
    scores: Array  # FrameScore


class Renderer:
    """A frame is shown once its last sensor has looked."""

    def __init__(self, batch: Batch) -> None:
        self._batch, batch.watched = batch, True
        self._recent = [deque[Snapshot](maxlen=MEMORY) for _ in range(batch.size)]
        self._episodes = [_new_episode(batch.scenario, batch.frames)] * batch.size
        self._totals = np.zeros((batch.size, 6))  # of `_terms`, over each episode
        self._pending: list[_Frame | None] = [None] * batch.size  # each scene's latest, until it is made a snapshot
        # Over the looks of the frame in progress.
        self._predicted = copy_records(batch.state.belief.tracks)
        self._measured = np.zeros(self._predicted.shape, np.bool_)
        self._canvas: Canvas | None = None
        self._drawn: Snapshot | None = None  # on the canvas
        self._window: Window | None = None
        self._due = 0.0  # when the window may show its next frame
        self._may_open = True

    def __getstate__(self) -> dict[str, Any]:
        """A copy has a blank canvas, and opens its own window."""
        return self.__dict__ | {"_window": None, "_drawn": None}

    def note(self, scores: Array | None) -> None:
        """Call after each step with its scores, and after each reset without."""
        batch, steps = self._batch, self._batch.steps_taken()
        if scores is not None and batch.capture:
            frame = self._frame_so_far(batch.capture, scores)
            self._totals += _terms(scores)
            for scene in np.flatnonzero(steps % len(batch.spec.sensors) == 0).tolist():
                self._pending[scene] = frame
        if len(begun := np.flatnonzero(steps == 0)):
            present = batch.present()
            opening = _Frame(present, present.tracks["measured"], FrameScore.zeros(batch.size))
            self._totals[begun] = 0
            for scenario, members in batch.running_scenarios():
                episode = _new_episode(scenario, batch.frames_of(members[0]))
                for scene in np.intersect1d(members, begun).tolist():
                    self._episodes[scene], self._pending[scene] = episode, None
                    self._recent[scene] = deque([_snapshot(episode, opening, scene, _NOT_SCORED)], MEMORY)
        if scores is not None:
            for scene in range(min(batch.size, _FOLLOWED)):
                self._catch_up(scene)

    def latest(self, scene: int) -> Snapshot:
        return self._catch_up(scene)[-1]

    def picture(self, scene: int) -> Array:
        recent = self._catch_up(scene)
        page = Page([Pane("", list(recent))])
        self._canvas = self._canvas or Canvas(natural_size(page))
        if self._drawn is not recent[-1]:
            draw(self._canvas, page)
            self._drawn = recent[-1]
        return self._canvas.picture()

    def show(self, fps: float) -> None:
        """Once the user has closed the window, the environment runs on without one."""
        if self._batch.steps_taken()[0] % len(self._batch.spec.sensors):
            return  # the first scene sets the pace, and some of its sensors have yet to look
        count = min(self._batch.size, _SHOWN)
        page = Page([Pane(f"scene {each}" * (count > 1), list(self._catch_up(each))) for each in range(count)])
        if self._may_open and not self._window:
            self._may_open = has_display()
            if self._may_open:
                self._window = Window(page)
            else:
                warnings.warn(_NO_DISPLAY, stacklevel=2)
        if self._window:
            self._window.show(page)
            time.sleep(min(max(self._due - time.monotonic(), 0), 1 / fps))
            self._due = time.monotonic() + 1 / fps
            if self._window.close_requested():
                self.close()
                self._may_open = False

    def close(self) -> None:
        if self._window:
            self._window.close()
        self._window = None

    def _frame_so_far(self, capture: Capture, scores: Array) -> _Frame:
        measured = capture.tracks["measured"]
        if capture.gazes.shape[1] > 1:
            first = capture.gaze["turn"] == 0
            if first.any():
                self._predicted = copy_records(self._predicted)  # earlier frames still hold the old one
                self._predicted[first] = capture.predicted[first]
            measured = self._measured = measured | (self._measured & ~first[:, None])
            capture = capture._replace(predicted=self._predicted)
        return _Frame(capture, measured, copy_records(scores))

    def _catch_up(self, scene: int) -> deque[Snapshot]:
        if not (recent := self._recent[scene]):
            raise ResetNeeded("There is nothing to render yet: call reset() first.")
        if frame := self._pending[scene]:
            if recent[-1].frame == frame.capture.frame[scene]:
                recent.pop()  # the opening, before the first look
            episode, self._pending[scene] = self._episodes[scene], None
            recent.append(_snapshot(episode, frame, scene, _running(episode.info, self._totals[scene])))
        return recent


def _terms(scores: Array) -> Array:
    """(scenes, 6): what a step adds to the totals that `_running` reads."""
    weighted = scores["weighted_mse"] * np.where(scores["live"] > 0, scores["weight"], 1.0)
    terms = scores["squared_error"], scores["live"], weighted, scores["weight"], scores["looks"], scores["scored"]
    return np.asarray((scores["scored"] * np.array(terms)).T)


def _running(info: SceneInfo, totals: Array) -> Running:
    squared_error, live, weighted_error, weight, looks, frames = totals.tolist()
    if not live:
        return _NOT_SCORED
    mse = squared_error / live
    error = weighted_error / weight if info.weighted else mse
    return Running(mse, looks / frames, error + (info.look_cost or 0) * looks / frames)


def _new_episode(scenario: Scenario, frames: int) -> _Episode:
    spec = scenario.spec
    reach = np.array([each.reach for each in spec.sensors])
    info = SceneInfo(
        name=scenario.name,
        width=spec.scene.width,
        height=spec.scene.height,
        grid=spec.scene.grid,
        frames=frames,
        reach=reach,
        sharp_within=np.minimum(reach, [each.falloff if each.kind == "fovea" else math.inf for each in spec.sensors]),
        areas={turn: each.area for turn, each in enumerate(spec.sensors) if each.area},
        weighted=spec.weighted,
        look_cost=spec.look_cost,
        labelled=spec.sensor.labelled,
        colours=COLOURS,
        shapes=SHAPES,
    )
    return _Episode(info, Painter(scenario) if scenario.perception == "pixels" else None)


def _snapshot(episode: _Episode, frame: _Frame, scene: int, running: Running) -> Snapshot:
    """It shares no memory with the capture, which holds every scene of the batch."""
    (info, painter), capture = episode, frame.capture
    targets, tracks, predicted = capture.targets[scene], capture.tracks[scene], capture.predicted[scene]
    gazes = capture.gazes[scene]
    scenery = capture.scenery[scene].view(np.float64).reshape(-1, 4)
    continued = predicted["alive"] & (predicted["identity"] == tracks["identity"])
    return Snapshot(
        info=info,
        frame=int(capture.frame[scene]),
        scenery=scenery[scenery[:, 2] > scenery[:, 0]],
        saliency=capture.saliency[scene].reshape(info.grid[::-1]).copy(),
        truth=_positions(targets, targets["alive"]),
        target_identity=targets["identity"].copy(),
        radius=targets["radius"] * targets["alive"],
        colour=targets["colour"].copy(),
        shape=targets["shape"].copy(),
        visible=targets["visible"] & targets["alive"],
        estimate=_positions(tracks, tracks["alive"]),
        reported=tracks["alive"] & tracks["reported"],
        track_identity=tracks["identity"].copy(),
        sigma=_sigmas(tracks, tracks["alive"]),
        predicted=_positions(predicted, continued),
        predicted_sigma=_sigmas(predicted, continued),
        confidence=tracks["confidence"].copy(),
        relevance=tracks["relevance"].copy(),
        measured=frame.measured[scene] & tracks["alive"],
        components=_components(capture.components[scene], tracks["alive"]),
        gaze=np.array([gazes["x"], gazes["y"]]).T,
        goal=np.array([gazes["goal_x"], gazes["goal_y"]]).T,
        attended=gazes["attended"].copy(),
        resting=gazes["idle"].copy(),
        looks=int(frame.scores["looks"][scene]),
        mse=float(frame.scores["mse"][scene]),
        running=running,
        backdrop=partial(painter.sample, capture.contents(scene)) if painter else None,
    )


def _components(mixtures: Any, tracked: Array) -> Components | None:
    """From (slots, components) Component. A mixture of one is its track's own ellipse."""
    if mixtures.shape[1] < 2:
        return None
    every, present = mixtures.ravel(), tracked.repeat(mixtures.shape[1])
    kept = np.flatnonzero(present)
    means, sigmas = _positions(every, present)[kept], _sigmas(every, present)[kept]
    return Components(kept // mixtures.shape[1], every["weight"][kept], means, sigmas)


def _positions(records: Any, present: Array) -> Array:
    return np.where(present, (records["x"]["position"], records["y"]["position"]), np.nan).T


def _sigmas(tracks: Any, present: Array) -> Array:
    return np.sqrt(np.where(present, (tracks["x"]["cov"]["pp"], tracks["y"]["cov"]["pp"]), np.nan)).T
