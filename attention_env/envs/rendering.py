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
from attention_env.drawing.snapshot import Array
from attention_env.drawing.window import Window, has_display
from attention_env.envs.batch import Batch
from attention_env.envs.capture import Capture
from attention_env.scenario import COLOURS, SHAPES, Scenario
from attention_env.world.painting import Painter

_FOLLOWED = 16  # scenes of a batch that keep every frame; the rest keep those that are rendered
_SHOWN = 4  # scenes of a batch in the window
_NO_DISPLAY = (
    "render_mode='human' shows nothing, because there is no display. Use render_mode='rgb_array', "
    "or record with: attention-env play SCENARIO --record episode.gif"
)


class Renderer:
    def __init__(self, batch: Batch) -> None:
        self._batch, batch.watched = batch, True
        self._recent = [deque[Snapshot](maxlen=MEMORY) for _ in range(batch.size)]
        self._episodes = [_new_episode(batch.scenario, batch.frames)] * batch.size
        self._mse, self._squared_error, self._live = np.zeros((3, batch.size))
        self._capture = batch.capture  # of the latest step
        self._canvas: Canvas | None = None
        self._window: Window | None = None
        self._due = 0.0  # when the window may show its next frame
        self._may_open = True

    def __getstate__(self) -> dict[str, Any]:
        """A copy opens its own window."""
        return self.__dict__ | {"_window": None}

    def note(self, scores: Array | None) -> None:
        """Call after each step with its scores, and after each reset without."""
        batch = self._batch
        if scores is not None:
            self._capture, self._mse = batch.capture, scores["mse"].copy()
            self._squared_error += scores["scored"] * scores["squared_error"]
            self._live += scores["scored"] * scores["live"]
        if len(begun := np.flatnonzero(batch.steps_taken() == 0)):
            present = batch.present()
            self._squared_error[begun] = self._live[begun] = 0
            for scenario, members in batch.running_scenarios():
                episode = _new_episode(scenario, batch.frames_of(members[0]))
                for scene in np.intersect1d(members, begun).tolist():
                    self._episodes[scene] = episode
                    self._recent[scene] = deque([_snapshot(episode, present, scene, 0.0, math.nan)], MEMORY)
        if scores is not None:
            for scene in range(min(batch.size, _FOLLOWED)):
                self._catch_up(scene)

    def latest(self, scene: int) -> Snapshot:
        return self._catch_up(scene)[-1]

    def picture(self, scene: int) -> Array:
        page = Page([Pane("", list(self._catch_up(scene)))])
        self._canvas = self._canvas or Canvas(natural_size(page))
        draw(self._canvas, page)
        return self._canvas.picture()

    def show(self, fps: float) -> None:
        """Once the user has closed the window, the environment runs on without one."""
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

    def _catch_up(self, scene: int) -> deque[Snapshot]:
        if not (recent := self._recent[scene]):
            raise ResetNeeded("There is nothing to render yet: call reset() first.")
        if self._capture and self._batch.steps_taken()[scene] > 0:
            if recent[-1].frame == self._capture.frame[scene]:
                recent.pop()
            running = self._squared_error[scene] / self._live[scene] if self._live[scene] else math.nan
            recent.append(
                _snapshot(self._episodes[scene], self._capture, scene, float(self._mse[scene]), float(running))
            )
        return recent


class _Episode(NamedTuple):
    info: SceneInfo
    painter: Painter | None  # under pixel perception


def _new_episode(scenario: Scenario, frames: int) -> _Episode:
    spec = scenario.spec
    info = SceneInfo(
        name=scenario.name,
        width=spec.scene.width,
        height=spec.scene.height,
        grid=spec.scene.grid,
        frames=frames,
        reach=spec.reach,
        sharp_within=spec.sensor.falloff if spec.sensor.kind == "fovea" else spec.reach,
        labelled=spec.sensor.labelled,
        colours=COLOURS,
        shapes=SHAPES,
    )
    return _Episode(info, Painter(scenario) if scenario.perception == "pixels" else None)


def _snapshot(episode: _Episode, capture: Capture, scene: int, mse: float, running_mse: float) -> Snapshot:
    """It shares no memory with the capture, which holds every scene of the batch."""
    targets, tracks, predicted = capture.targets[scene], capture.tracks[scene], capture.predicted[scene]
    (info, painter), gaze = episode, capture.gaze[scene]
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
        track_identity=tracks["identity"].copy(),
        sigma=_sigmas(tracks, tracks["alive"]),
        predicted=_positions(predicted, continued),
        predicted_sigma=_sigmas(predicted, continued),
        confidence=tracks["confidence"].copy(),
        measured=tracks["measured"] & tracks["alive"],
        gaze=(float(gaze["x"]), float(gaze["y"])),
        goal=(float(gaze["goal_x"]), float(gaze["goal_y"])),
        attended=int(gaze["attended"]),
        mse=mse,
        running_mse=running_mse,
        backdrop=partial(painter.sample, capture.contents(scene)) if painter else None,
    )


def _positions(records: Any, present: Array) -> Array:
    return np.where(present, (records["x"]["position"], records["y"]["position"]), np.nan).T


def _sigmas(tracks: Any, present: Array) -> Array:
    return np.sqrt(np.where(present, (tracks["x"]["cov"]["pp"], tracks["y"]["cov"]["pp"]), np.nan)).T
