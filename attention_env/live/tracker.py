"""The tracker for users' own systems."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from attention_env.common.errors import InputError
from attention_env.glimpse import NO_SLOT
from attention_env.live.answers import Bounds, Look, Track
from attention_env.live.budget import WindowPlanner
from attention_env.live.inputs import USUAL_FPS, ReportSettings, as_rows, check_number, check_window, video_spec
from attention_env.live.reporting import Reporter
from attention_env.numerics.jit import as_records
from attention_env.observer.standalone import BoxObserver
from attention_env.policies import PolicyLike, load_policy
from attention_env.policies.custom import checked_answer
from attention_env.scenario.truth import LONGEST
from attention_env.sensing.pixels import read_periphery
from attention_env.sensing.video import SALIENCE, Movement, VideoDetector
from attention_env.tracking import boxes
from attention_env.tracking.dynamics import new_dynamics
from attention_env.vision.arrays import check_frame

_DEFAULT_POLICY = "max-uncertainty"
_LONGEST_STEP = 1e6  # frames
_LEAST_BUDGET = 1e-6
_POINT_RADIUS = 0.015  # of the frame's longer side: the footprint of a detection that has no size
_BOX_VARIANCE = 0.25  # px², of the centre of the smallest box
_FAR = 1e12  # px
_NEGLECTED_AFTER = 4.0  # times the looks that it would take to cover the frame


class Tracker:
    """Tracks many objects with a detector that can look at only one part of each frame.

        if look := tracker.look():
            tracker.update(detector(frame[look.window]), origin=look.corner)
        tracks = tracker.tracks

    Args:
        width, height: of the frame, in pixels.
        policy: anything that `load_policy` takes. A budget or a window needs none.
        budget: the share of the pixels that the detector may see a frame, on average.
        window: the width and height of every window, for a detector that takes one size.
        reach: without those two, pixels from the look's point to the sides of its box; by default a quarter of the
            longer side.
        fps: the rate of frames. With it, time steps and speeds are in seconds, not frames.
        motion: settings of the `motion` saliency model, which finds what moves in the frames that are given.
        report: what a track must reach to be reported: `min_detections`, `min_age`, `min_travel` and `min_size`.
        **changes: any keys of the `Spec`, such as `slots=200` or `sensor={"gaze_speed": 80}`.
    """

    def __init__(
        self,
        width: float,
        height: float,
        policy: PolicyLike | None = None,
        *,
        budget: float | None = None,
        window: tuple[int, int] | int | None = None,
        reach: float | None = None,
        fps: float | None = None,
        motion: Mapping[str, Any] | None = None,
        report: Mapping[str, Any] | None = None,
        **changes: Any,
    ) -> None:
        width, height = check_number("width", width, 1, LONGEST), check_number("height", height, 1, LONGEST)
        self._size = math.ceil(width), math.ceil(height)
        self._rate = 1.0 if fps is None else check_number("fps", fps, 1e-6, 1e6)
        second, side = USUAL_FPS if fps is None else self._rate, max(width, height)

        for name, table in (("motion", motion), ("report", report)):
            if not isinstance(table, Mapping | None):
                raise InputError(f"{name} = {table!r:.60}: give a table of settings.")

        self._planner = None
        if budget is not None or window is not None:
            if reach is not None:
                raise InputError("A budget or a window settles the size of a look. Leave out 'reach'.")
            share = 1.0 if budget is None else check_number("budget", budget, _LEAST_BUDGET, 1)
            window = None if window is None else check_window(window, self._size)
            self._planner = WindowPlanner(self._size, share, window, second)
            if window and policy is not None:
                reach = max(min(window) / 2, math.ceil(side / 32))
            changes = {"slots": 256, "action": "point"} | changes if policy is None else changes
        elif policy is None:
            policy = _DEFAULT_POLICY
        self.spec = video_spec(width, height, reach, second, changes)
        if policy is None and self.spec.action != "point":
            raise InputError("'action' needs a policy. Leave it out, or name one.")
        self.policy = None if policy is None else load_policy(policy, self.spec)
        self._policy_state, self._starting = None, True

        given = {key: dict(changes.get(key, {})) for key in ("filter", "sensor")}  # these hold for boxes too
        dynamics = new_dynamics(
            second,
            side,
            scales_speed="initial_velocity_variance" not in given["filter"],
            scales_noise="process_noise" not in given["filter"],
        )
        self._observer = BoxObserver(self.spec, dynamics)
        self._view = boxes.View.one(
            least_variance=self.spec.sensor.noise if "noise" in given["sensor"] else _BOX_VARIANCE,
            point_radius=_POINT_RADIUS * side,
            second=second,
        )
        self._reporter = Reporter(ReportSettings(**report or {}), side, self._rate, self._planner is not None)
        self._detector = VideoDetector(**motion or {})
        self._movement: Movement | None = None
        self._look: Look | None = None  # the latest
        self._answered, self._blobs = True, False
        self._tracks: list[Track] | None = []  # None when they have changed

    def look(self, dt: float | None = None, frame: NDArray[np.uint8] | None = None) -> Look | None:
        """Move on by `dt`, one frame by default, and choose where to look. Under a budget, None skips the frame.

        `frame` is the whole RGB picture. It shows where things move, which tracks are astray and how the camera moves.
        """
        if isinstance(dt, np.ndarray) and dt.ndim:
            raise InputError("look() takes the time step first. Give a picture as look(frame=frame).")
        frames = 1.0 if dt is None else check_number("dt", dt, 0, _LONGEST_STEP / self._rate) * self._rate
        if frame is not None:
            check_frame(frame)
            if frame.shape[1::-1] != self._size:
                raise InputError(
                    f"This frame is {frame.shape[1]}x{frame.shape[0]}, but the tracker was made for "
                    f"{self._size[0]}x{self._size[1]}. All frames must have one size."
                )
        observer = self._observer
        self._movement = None if frame is None else self._detector(frame)
        if self._movement and self._movement.camera is not None:
            observer.carry(self._movement.camera)
        observer.predict(frames)
        self._tracks = None
        observation = observer.observe(*self._periphery())
        if not self._movement:
            observer.glimpse.saliency[0] = 0  # it was only for the policy, and is no evidence
        if self.policy is not None:
            answer = self.policy.predict(observation, self._policy_state, np.array([self._starting]), True)
            action, self._policy_state = checked_answer(answer)
            observer.aim(action)
            self._starting = False

        box = self._plan(self._planner, frames) if self._planner else self._box_in_reach()
        x, y, slot = self._gaze()
        attended = None if slot == NO_SLOT else self._reporter.describe(observer.tracks, observer.extras, [slot])[0]
        self._look, self._answered = box and Look((x, y), box, attended), box is None
        return self._look

    def detect(self) -> NDArray[np.float64]:
        """For want of a detector of your own: the (n, 4) boxes of what moves within the latest look."""
        if self._movement is None:
            raise InputError("detect() needs a picture. Call look(frame=frame) first.")
        if self._look is None:
            raise InputError("This frame is skipped: look() returned None, so there is nothing to detect.")
        found, box = self._movement.boxes, self._look.box
        centres, self._blobs = (found[:, :2] + found[:, 2:]) / 2, True
        inside = ((box[:2] <= centres) & (centres <= box[2:])).all(axis=1)
        return np.asarray(found[inside & (np.hypot(*(centres - self._look.point).T) <= self._reach)])

    def update(self, detections: Any, origin: ArrayLike = (0, 0), *, looked_at: ArrayLike | None = None) -> list[Track]:
        """Hand back all that the look found, counted from `origin`. Returns the `tracks`.

        `detections` are rows of (x, y), rows of (left, top, right, bottom) with any score and class after them, or
        an object with `xyxy`. An empty list counts against the tracks in the box; if you did not look, skip the call.
        A camera that did not point where it was asked gives the point or the box that it `looked_at`.
        """
        if self._answered or self._look is None:
            raise InputError(
                "Each update() answers one look(). Call look() first, and unless it returns None, hand back all it "
                "found at once."
            )
        rows, observer = as_rows(detections, origin), self._observer
        box = self._look.box if looked_at is None else self._point_at(looked_at, self._look)
        (left, top, right, bottom), (width, height), view = box, self._size, self._view
        view["left"], view["right"] = left if left > 0 else -_FAR, right if right < width else _FAR
        view["top"], view["bottom"] = top if top > 0 else -_FAR, bottom if bottom < height else _FAR
        view["reach"], view["blobs"] = self._reach, self._blobs

        unseen = self._waits_at((rows[:, :2] + rows[:, 2:4]) / 2)
        observer.update_with_boxes(view, as_records(np.column_stack([rows, unseen]), boxes.FoundBox.dtype))
        if self._planner:
            owners = observer.owners()
            self._planner.note_look(box, rows[(owners != NO_SLOT) & (observer.tracks["detections"][owners] == 1), :4])
        self._answered, self._tracks = True, None
        return self.tracks

    @property
    def tracks(self) -> list[Track]:
        """Those that are likely to be real, and to be where they are thought to be. The oldest come first."""
        if self._tracks is None:
            self._tracks = self._reporter.report(self._observer.tracks, self._observer.extras, self._blobs)
        return list(self._tracks)

    @property
    def _reach(self) -> float:
        return _FAR if self._planner else self.spec.reach

    def _gaze(self) -> tuple[float, float, int]:
        """Its point, and the slot that it attends."""
        gaze = self._observer.gaze
        return float(gaze["x"]), float(gaze["y"]), int(gaze["attended"])

    def _waits_at(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """The frames since each of (n, 2) points was looked at."""
        if self._planner:
            return self._planner.waits_at(points)
        return np.full(len(points), _FAR)  # a track is then reported only once it has been detected again

    def _periphery(self) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """Each slot's overlap and each cell's saliency."""
        observer = self._observer
        overlap, saliency = np.ones(self.spec.slots), np.zeros(self.spec.scene.cells, np.float32)
        if self._movement:
            grid, footprints = observer.params["grid"], observer.belief.footprints[0]
            read_periphery(self._movement.view, grid, footprints, overlap, saliency)
        elif self.policy is not None:
            saliency = self._expected_saliency()
        return overlap, saliency

    def _expected_saliency(self) -> NDArray[np.float32]:
        """For want of a picture: the tracks, and now and then a neglected cell, or a policy would never search."""
        scene, tracks, waited = self.spec.scene, self._observer.tracks, self._observer.belief.since_searched[0]
        present = tracks["alive"] & (tracks["strikes"] == 0)
        columns, rows = (
            (tracks[name]["position"][present] // scene.cell_size[axis]).clip(0, scene.grid[axis] - 1).astype(int)
            for axis, name in enumerate("xy")
        )
        saliency = np.zeros(scene.cells, np.float32)
        saliency[rows * scene.grid[0] + columns] = SALIENCE
        if waited.max() > _NEGLECTED_AFTER * scene.width * scene.height / (2 * self.spec.reach) ** 2 or not len(rows):
            saliency[waited.argmax()] = SALIENCE
        return saliency

    def _box_in_reach(self) -> Bounds:
        x, y, slot = self._gaze()
        reach = self.spec.reach if slot == NO_SLOT else self.spec.attended_reach
        (left, right), (top, bottom) = _span(x, reach, self._size[0]), _span(y, reach, self._size[1])
        return left, top, right, bottom

    def _plan(self, planner: WindowPlanner, frames: float) -> Bounds | None:
        observer = self._observer
        planner.advance(frames)
        moving = self._movement.boxes if self._movement else None
        point = None if self.policy is None else self._gaze()[:2]
        camera = tuple(observer.dynamics["camera"]["cov"]["pp"].tolist())
        box = planner.best_window(observer.tracks, camera, moving, point)
        if self.policy is None:
            observer.aim(np.add(box[:2], box[2:]) / self._size - 1)
            observer.gaze["pursued"] = observer.gaze["attended"] = NO_SLOT
            if observer.gaze["travelling"]:
                box = self._centred(box, self._gaze()[:2])
        return box if planner.pay_for(box) else None

    def _centred(self, box: Bounds, point: ArrayLike) -> Bounds:
        """A box of the same size around a point, slid into the frame."""
        sides = np.subtract(box[2:], box[:2])
        left, top = np.clip(np.rint(np.asarray(point) - sides / 2), 0, self._size - sides).astype(int).tolist()
        return left, top, left + int(sides[0]), top + int(sides[1])

    def _point_at(self, looked_at: ArrayLike, look: Look) -> Any:
        """Put the gaze where a camera says that it is. Returns the box that it saw."""
        try:
            place = np.array(looked_at, np.float64)
        except (TypeError, ValueError):
            place = np.zeros(0)
        is_place = place.shape == (2,) or (place.shape == (4,) and (place[2:] > place[:2]).all())
        if not (is_place and (np.abs(place) <= LONGEST).all()):
            raise InputError(f"looked_at = {looked_at!r:.60}: give (x, y), or (left, top, right, bottom), in pixels.")
        gaze, point = self._observer.gaze, np.clip(place.reshape(-1, 2).mean(axis=0), 0, self._size)
        if math.dist(point, look.point) > 1:
            gaze["attended"] = NO_SLOT
        gaze["x"], gaze["y"] = point
        if place.shape == (4,):
            return tuple(place.tolist())
        return self._centred(look.box, point) if self._planner else self._box_in_reach()


def _span(centre: float, reach: float, length: int) -> tuple[int, int]:
    start = min(math.floor(max(centre - reach, 0)), length - 1)
    return start, max(math.ceil(min(centre + reach, length)), start + 1)
