"""The tracker for users' own systems."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from attention_env.common.errors import InputError
from attention_env.glimpse import NO_SLOT, new_glimpses
from attention_env.live.answers import Look, Track
from attention_env.live.inputs import as_boxes, check_number, video_spec
from attention_env.observer import Observer
from attention_env.policies import PolicyLike, load_policy
from attention_env.policies.custom import checked_answer
from attention_env.sensing.pixels import PeripheralView, measure, read_periphery
from attention_env.sensing.video import VideoDetector
from attention_env.vision.arrays import check_frame

_LONGEST_STEP = 1e6  # frames
_POINT_RADIUS = 0.015  # of the frame's longer side: the footprint of a detection that has no size
_FILL = 0.6  # the share of its box that an object covers
_CENTRE_SIGMA = 0.2  # radii: the larger an object, the less sure its centre
_NEGLECT_SALIENCE, _NEGLECTED_AFTER = 0.8, 4.0  # that of a newcomer; frames
_SIZE_RATE = 0.4  # the weight of the newest box in a track's size


class Tracker:
    """Tracks many objects with a detector that can look at only one part of each frame.

        look = tracker.look(dt)
        boxes = detector(frame[look.window])
        tracks = tracker.update(boxes, origin=look.corner)

    Args:
        width, height: of the frame, in pixels.
        policy: anything that `load_policy` takes.
        reach: pixels from the look's point to the sides of its box; by default a quarter of the longer side.
        fps: the usual rate of looks. With it, time steps and speeds are in seconds, not frames.
        **changes: any keys of the `Spec`, such as `slots=200` or `sensor={"gaze_speed": 80}`.
    """

    def __init__(
        self,
        width: float,
        height: float,
        policy: PolicyLike = "max-uncertainty",
        *,
        reach: float | None = None,
        fps: float | None = None,
        **changes: Any,
    ) -> None:
        self.spec = video_spec(width, height, reach, changes)
        self._rate = 1.0 if fps is None else check_number("fps", fps, 1e-6, 1e6)
        self.policy, self._observer = load_policy(policy, self.spec), Observer(self.spec)
        self._observer.belief.gaze["sensor"]["initiation_variance"] = (
            math.inf
        )  # a vague centre is here a large object, not a blur
        self._policy_state, self._starting, self._looking = None, True, False
        self._sizes = np.zeros((self.spec.slots, 2))
        self._detector = VideoDetector()
        self._moving: tuple[PeripheralView, NDArray[np.float64]] | None = None

    def look(self, dt: float | None = None, frame: NDArray[np.uint8] | None = None) -> Look:
        """Move on by `dt`, one frame by default, and choose where to look.

        `frame` is the whole RGB picture. With it, the policy learns where things move and which tracks are astray.
        """
        observer, scene = self._observer, self.spec.scene
        if isinstance(dt, np.ndarray) and dt.ndim:
            raise InputError("look() takes the time step first. Give a picture as look(frame=frame).")
        frames = 1.0 if dt is None else check_number("dt", dt, 0, _LONGEST_STEP / self._rate) * self._rate
        if frame is not None:
            check_frame(frame)
            if frame.shape[1::-1] != (scene.width, scene.height):
                raise InputError(
                    f"This frame is {frame.shape[1]}x{frame.shape[0]}, but the tracker was made for "
                    f"{scene.width:g}x{scene.height:g}. All frames must have one size."
                )
        observer.predict(frames)
        overlap, saliency = np.ones(self.spec.slots), np.zeros(scene.cells, np.float32)
        self._moving = None if frame is None else self._detector.peripheral_view(frame)
        if self._moving:
            read_periphery(self._moving[0], observer.params["grid"], observer.belief.footprints[0], overlap, saliency)
        else:  # a blank map would tell a policy that there is nothing to search for
            waited = observer.belief.since_searched[0]
            saliency[waited.argmax()] = _NEGLECT_SALIENCE * (waited.max() > _NEGLECTED_AFTER)
        observation, starting = observer.observe(overlap, saliency), np.array([self._starting])
        answer = self.policy.predict(observation, self._policy_state, starting, True)
        action, self._policy_state = checked_answer(answer)
        observer.aim(action)
        self._starting, self._looking = False, True

        x, y, slot = observer.gaze[["x", "y", "attended"]].item()
        reach = self.spec.reach if slot == NO_SLOT else self.spec.attended_reach
        (left, right), (top, bottom) = _span(x, reach, scene.width), _span(y, reach, scene.height)
        return Look((x, y), (left, top, right, bottom), None if slot == NO_SLOT else self._describe([slot])[0])

    def detect(self) -> NDArray[np.float64]:
        """For want of a detector of your own: the (n, 4) boxes of what moves within reach of the latest look."""
        if self._moving is None:
            raise InputError("detect() needs a picture. Call look(frame=frame) first.")
        seen, boxes = self._moving
        found, reached = seen.found.copy(), new_glimpses(1, 0, 0, len(boxes))
        found["label"] = np.arange(len(found))
        measure(self._observer.belief.gaze, found, False, reached, 0)
        return np.asarray(boxes[reached.detections["label"][0, : reached.counts["detections"][0]]])

    def update(self, detections: ArrayLike | None, origin: ArrayLike = (0, 0)) -> list[Track]:
        """Hand back all that the look found, as rows of (x, y) or (left, top, right, bottom) counted from `origin`.

        Returns the `tracks`. An empty list counts against the tracks in the box; if you did not look, skip the call.
        """
        if not self._looking:
            raise InputError("Each update() answers one look(). Call look() first, and hand back all it found at once.")
        boxes, observer, scene = as_boxes(detections, origin), self._observer, self.spec.scene
        centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
        radii = np.sqrt(_FILL / math.pi * sizes.prod(axis=1))
        variances = self.spec.sensor.noise + (_CENTRE_SIGMA * radii) ** 2
        self._excuse_covered(boxes)
        observer.update(centres, np.where(radii > 0, radii, _POINT_RADIUS * max(scene.width, scene.height)), variances)
        self._looking = False

        owners = observer.owners()
        slots, sizes = owners[owners != NO_SLOT], sizes[owners != NO_SLOT]
        rates = np.maximum(_SIZE_RATE, 1 / observer.tracks["detections"][slots])
        self._sizes[slots] += rates[:, None] * (sizes - self._sizes[slots])
        return self.tracks

    @property
    def tracks(self) -> list[Track]:
        """Those that have been detected twice or more, and not since looked for in vain. The oldest come first."""
        tracks = self._observer.tracks
        trusted = tracks["alive"] & (tracks["detections"] > 1) & (tracks["strikes"] == 0)
        return sorted(self._describe(np.flatnonzero(trusted).tolist()))

    def _excuse_covered(self, boxes: NDArray[np.float64]) -> None:
        """A track inside a box may be behind that object or merged with it, so a miss does not count against it."""
        tracks = self._observer.tracks
        x, y, (left, top, right, bottom) = tracks["x"]["position"], tracks["y"]["position"], boxes.T[..., None]
        covered = ((left < x) & (x < right) & (top < y) & (y < bottom)).any(axis=0)
        tracks["visibility"][covered & (tracks["detections"] > 5)] = 0.0

    def _describe(self, slots: list[int]) -> list[Track]:
        tracks = self._observer.tracks[slots]
        x, y = tracks["x"], tracks["y"]
        columns = (
            *(
                tracks["identity"] + 1,
                x["position"],
                y["position"],
                x["velocity"] * self._rate,
                y["velocity"] * self._rate,
                *self._sizes[slots].T,
            ),
            *(np.sqrt(x["cov"]["pp"]), np.sqrt(y["cov"]["pp"]), tracks["confidence"], tracks["measured"]),
        )
        return list(map(Track._make, zip(*(column.tolist() for column in columns), strict=True)))


def _span(centre: float, reach: float, length: float) -> tuple[int, int]:
    start = min(math.floor(max(centre - reach, 0)), math.ceil(length) - 1)
    return start, max(math.ceil(min(centre + reach, length)), start + 1)
