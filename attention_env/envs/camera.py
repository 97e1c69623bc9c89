"""Rendering for the Gymnasium faces: each scene's recent frames, as a picture or in a window."""

import math
import time
import warnings
from collections import deque
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from attention_env.drawing import MEMORY, Canvas, Page, Pane, Snapshot, draw, natural_size
from attention_env.drawing.snapshot import Array
from attention_env.drawing.window import Window, has_display
from attention_env.envs.batch import Batch
from attention_env.envs.snapshots import new_episode, snapshot

_FOLLOWED = 16  # scenes of a batch that keep every frame; the rest keep those that are rendered
_SHOWN = 4  # scenes of a batch in the window
_NO_DISPLAY = (
    "render_mode='human' shows nothing, because there is no display. Use render_mode='rgb_array', "
    "or record with: attention-env play SCENARIO --record episode.gif"
)


class Camera:
    def __init__(self, batch: Batch) -> None:
        self._batch, batch.watched = batch, True
        self._recent = [deque[Snapshot](maxlen=MEMORY) for _ in range(batch.size)]
        self._episodes = [new_episode(batch)] * batch.size
        self._mse, self._squared_error, self._live = np.zeros((3, batch.size))
        self._moment = batch.moment  # of the latest step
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
            self._moment, self._mse = batch.moment, scores["mse"].copy()
            self._squared_error += scores["scored"] * scores["squared_error"]
            self._live += scores["scored"] * scores["live"]
        if len(begun := np.flatnonzero(batch.state.world.clock["frame"] == 0)):
            episode, present = new_episode(batch), batch.present()
            self._squared_error[begun] = self._live[begun] = 0
            for scene in begun.tolist():
                self._episodes[scene] = episode
                self._recent[scene] = deque([snapshot(episode, present, scene, 0.0, math.nan)], MEMORY)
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
        if self._moment and self._batch.state.world.clock["frame"][scene] > 0:
            if recent[-1].frame == self._moment.frame[scene]:
                recent.pop()
            running = self._squared_error[scene] / self._live[scene] if self._live[scene] else math.nan
            recent.append(snapshot(self._episodes[scene], self._moment, scene, float(self._mse[scene]), float(running)))
        return recent
