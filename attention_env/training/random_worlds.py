"""Families of random synthetic worlds. Each draw is a new scenario, so a policy cannot learn one by heart.

Numbers are drawn for a 500 px scene, and then the whole world is scaled to a random size.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from attention_env.scenario import Action, Scenario

SCENERY_SLOTS = 4
Table = dict[str, Any]


class Draws:
    """Random numbers for one world. `px` is its size over the usual one."""

    def __init__(self, generator: np.random.Generator) -> None:
        self.generator = generator
        self.px = self.log_uniform(0.6, 3) if self.chance(0.5) else 1.0

    def chance(self, share: float) -> bool:
        return bool(self.generator.random() < share)

    def uniform(self, low: float, high: float) -> float:
        return float(self.generator.uniform(low, high))

    def log_uniform(self, low: float, high: float) -> float:
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def integer(self, low: int, high: int) -> int:
        return int(self.generator.integers(low, high + 1))


class Family(NamedTuple):
    """Worlds that share the shape of their observation, so that they can be batched."""

    slots: int
    action: Action
    tables: Callable[[Draws], Table]

    def sample(self, generator: np.random.Generator) -> Scenario:
        draw = Draws(generator)
        tables = self.tables(draw)
        shape = 1.0 if draw.chance(0.7) else draw.uniform(0.5, 1)
        sides = [500 * draw.px, 500 * draw.px * shape][:: 1 if draw.chance(0.8) else -1]
        tables["scene"] = dict(zip(("width", "height"), sides, strict=True)) | tables.get("scene", {})
        tables["sensor"] = {"noise": (0.38 if draw.chance(0.7) else draw.log_uniform(0.1, 3)) * draw.px**2} | tables[
            "sensor"
        ]
        tables["periphery"] = _periphery(draw)
        tables.setdefault("frames", draw.integer(150, 300))
        return Scenario(slots=self.slots, scenery_slots=SCENERY_SLOTS, action=self.action, **tables)


def _periphery(draw: Draws) -> Table:
    if draw.chance(0.7):
        return {"enabled": draw.chance(0.82)}
    return {"overlap_noise": draw.uniform(0.05, 0.3), "saliency_noise": draw.uniform(0.03, 0.15)}


def _wanderers(draw: Draws, count: int) -> tuple[Table, float]:
    """Targets that turn now and then, and the process noise that roughly accounts for them."""
    pace, turns, noise = (
        draw.log_uniform(0.7, 1.4) * draw.px,
        draw.log_uniform(0.004, 0.025),
        draw.log_uniform(0.0007, 0.012) * draw.px**2,
    )
    speed = [draw.uniform(0.7, 2.3) * pace, 3 * pace]
    targets: Table = {"count": count, "radius": draw.uniform(6.5, 12) * draw.px, "speed": speed}
    if draw.chance(0.35):
        targets |= {"turn_chance": {"log": [turns / 12, 4 * turns]}, "process_noise": {"log": [noise / 10, 15 * noise]}}
    else:
        targets |= {"turn_chance": turns, "process_noise": noise}
    if draw.chance(0.1):
        targets |= {"circling": [-3, 3], "circling_swing": [0, 0.5]}
    if draw.chance(0.25):
        targets["contrast"] = [0.15, draw.uniform(0.3, 0.7)]
    return targets, (noise + 9 * turns * pace**2) * draw.log_uniform(0.7, 1.5)


def _groups(draw: Draws, like: Table, groups: int, size: int) -> list[Table]:
    together = {"together": True, "spread": draw.uniform(30, 60) * draw.px, "contrarians": [0, 1]}
    return [like | together | {"count": size}] * groups


def _turnover(draw: Draws) -> Table:
    rate = draw.log_uniform(0.004, 0.014)
    return {"present_chance": 0.65, "birth_chance": rate * draw.log_uniform(1.3, 3), "death_chance": rate}


def _occlusion(draw: Draws, chance: float) -> Table:
    if not draw.chance(chance):
        return {}
    side = draw.log_uniform(45, 85) * draw.px
    pieces = {"count": [draw.integer(1, 3), draw.integer(3, SCENERY_SLOTS)], "width": [0.8 * side, 1.25 * side]}
    return {"scene": {"occlusion": draw.chance(0.9)}, "scenery": [pieces | {"height": pieces["width"]}]}


def _fovea(draw: Draws, *, labelled: bool = True) -> Table:
    falloff = draw.log_uniform(18, 36) * draw.px
    finds_lost = {"attended_reach": math.inf} if labelled and draw.chance(0.85) else {}
    return {"kind": "fovea", "falloff": falloff, "reach": 4 * falloff} | finds_lost


def _unlabelled_sensor(draw: Draws) -> Table:
    return {"labelled": False, "miss_chance": draw.uniform(0, 0.12), "clutter": draw.uniform(0, 0.2)}


def _world(targets: list[Table], noise: float, sensor: Table) -> Table:
    return {"targets": targets, "filter": {"process_noise": noise}, "sensor": sensor}


def _turning(draw: Draws, occlusion: float = 0.0) -> Table:
    targets, noise = _wanderers(draw, draw.integer(9, 14))
    sensor = {"miss_chance": draw.uniform(0, 0.2)} if draw.chance(0.1) else {}
    return _world([targets], noise, sensor) | _occlusion(draw, occlusion)


def _throngs(draw: Draws) -> Table:
    """So many that each waits long for a look, and a lost track often overlaps the wrong target."""
    targets, noise = _wanderers(draw, draw.integer(20, 40))
    speed_up = draw.log_uniform(0.8, 2)
    targets |= {"radius": draw.uniform(7, 17) * draw.px, "speed": [speed_up * speed for speed in targets["speed"]]}
    return _world([targets], noise * speed_up**2, {}) | _occlusion(draw, 0.5)


def _slow_gaze(draw: Draws) -> Table:
    targets, noise = _wanderers(draw, draw.integer(9, 14))
    sensor = {"gaze_speed": draw.log_uniform(40, 110) * draw.px} | (_fovea(draw) if draw.chance(0.85) else {})
    return _world([targets], noise, sensor) | _occlusion(draw, 0.1)


def _flocking(draw: Draws) -> Table:
    targets, noise = _wanderers(draw, 0)
    groups = draw.integer(3, 6)
    sensor = _fovea(draw) | ({"gaze_speed": draw.log_uniform(60, 200) * draw.px} if draw.chance(0.1) else {})
    return _world(_groups(draw, targets, groups, 24 // groups), noise, sensor) | _occlusion(draw, 0.1)


def _unlabelled(draw: Draws) -> Table:
    targets, noise = _wanderers(draw, draw.integer(7, 14))
    targets |= _turnover(draw) if draw.chance(0.75) else {}
    return _world([targets], noise, _unlabelled_sensor(draw)) | _occlusion(draw, 0.25)


def _unlabelled_no_search(draw: Draws) -> Table:
    """No labels and no way to search: what pixels make of a world of labelled targets."""
    targets, noise = _wanderers(draw, draw.integer(6, 12))
    sensor = _unlabelled_sensor(draw) | {"clutter": 0.0}
    if draw.chance(0.3):
        sensor |= _fovea(draw, labelled=False) | {"gaze_speed": draw.log_uniform(40, 200) * draw.px}
    return _world([targets], noise, sensor) | _occlusion(draw, 0.5)


def _plaza(draw: Draws) -> Table:
    targets, noise = _wanderers(draw, draw.integer(7, 12))
    kinds = [targets | _turnover(draw), *_groups(draw, targets, draw.integer(1, 2), draw.integer(3, 5))]
    sensor = _fovea(draw, labelled=False) | _unlabelled_sensor(draw)
    sensor |= {"gaze_speed": draw.log_uniform(60, 160) * draw.px} if draw.chance(0.8) else {}
    relevance = {"score": {"relevance": {"red": draw.uniform(1, 4)}}}
    return _world(kinds, noise, sensor) | _occlusion(draw, 0.75) | relevance


def _linear(draw: Draws) -> Table:
    """A few targets that move as the filter assumes, as in the thesis."""
    accelerates, unequal, area = draw.chance(0.35), draw.chance(0.5), draw.px**2
    noise, radius = draw.log_uniform(0.02, 1) * area, (25 if draw.chance(0.5) else draw.uniform(8, 30)) * draw.px
    start = [125 * draw.px, draw.uniform(160, 375) * draw.px]
    common = {
        "radius": radius,
        "x": start,
        "y": start,
        "speed": [0, draw.log_uniform(1.5, 40 if accelerates else 12) * draw.px],
    }
    common |= {"ay": [0, draw.uniform(0, 8) * draw.px]} if accelerates else {}
    span = {"log": [noise / draw.log_uniform(5, 300), noise * draw.log_uniform(1, 30)]} if unequal else noise
    targets = common | {"count": draw.integer(5, 8) if unequal and draw.chance(0.6) else draw.integer(2, 4)}
    scene = {"edge": "open", "occlusion": draw.chance(0.4)} | (
        {"motion": "constant-acceleration"} if accelerates else {}
    )
    frames = draw.integer(15, 35) if accelerates else draw.integer(40, 120)
    kinds = [targets | {"process_noise": span}]
    if draw.chance(0.2):  # the filter is told too much noise, which only its innovations give away
        kinds = [common | {"process_noise": noise, "filter_noise": noise * draw.log_uniform(1, 3000)} for _ in range(3)]
    return {"targets": kinds, "scene": scene, "sensor": {}, "frames": frames}


def _crowds(draw: Draws) -> Table:
    """Labelled people who come and go, alone and in company, with small footprints and frequent slight turns."""
    pace, count = draw.log_uniform(0.7, 22) * draw.px, round(draw.log_uniform(8, 32))
    noise, leaving = (pace * draw.log_uniform(0.02, 0.2)) ** 2, min(pace / draw.px / draw.uniform(250, 700), 0.05)
    people: Table = {
        "radius": draw.log_uniform(3, 14) * draw.px,
        "speed": [draw.uniform(0, 0.7) * pace, 1.4 * pace],
        "process_noise": {"log": [noise / draw.log_uniform(2, 40), 2.5 * noise]},
        "turn_chance": {"log": [0.002, draw.log_uniform(0.005, 0.08)]},
        "turn_angle": [5, draw.uniform(20, 90)],
        "present_chance": 0.7,
        "birth_chance": leaving * draw.log_uniform(1, 5),
        "death_chance": leaving,
    }
    idle = round(count * draw.uniform(0, 0.3))
    standing = people | {"count": idle, "speed": [0, 0.1 * pace], "process_noise": noise / 100}
    tables = _world([people | {"count": count - idle}, standing], noise * draw.log_uniform(0.7, 2), {})
    return tables | {"scene": {"edge": "leave"}}


FAMILIES = {
    "random-turns": Family(14, "target", _turning),
    "random-occluders": Family(14, "target", lambda draw: _turning(draw, occlusion=1.0)),
    "random-throngs": Family(40, "target", _throngs),
    "random-saccades": Family(14, "target", _slow_gaze),
    "random-flocks": Family(24, "both", _flocking),
    "random-search": Family(16, "both", _unlabelled),
    "random-unlabelled": Family(12, "target", _unlabelled_no_search),
    "random-plaza": Family(24, "both", _plaza),
    "random-linear": Family(8, "target", _linear),
    "random-crowds": Family(32, "target", _crowds),
}
