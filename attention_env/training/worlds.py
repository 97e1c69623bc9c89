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


class Dice:
    def __init__(self, generator: np.random.Generator) -> None:
        self.generator = generator
        self.px = self.log(0.6, 3) if self.chance(0.5) else 1.0

    def chance(self, share: float) -> bool:
        return bool(self.generator.random() < share)

    def even(self, low: float, high: float) -> float:
        return float(self.generator.uniform(low, high))

    def log(self, low: float, high: float) -> float:
        return math.exp(self.even(math.log(low), math.log(high)))

    def whole(self, low: int, high: int) -> int:
        return int(self.generator.integers(low, high + 1))


class Family(NamedTuple):
    """Worlds that share the shape of their observation, so that they can be batched."""

    slots: int
    action: Action
    tables: Callable[[Dice], Table]

    def draw(self, generator: np.random.Generator) -> Scenario:
        dice = Dice(generator)
        tables = self.tables(dice)
        shape = 1.0 if dice.chance(0.7) else dice.even(0.5, 1)
        sides = [500 * dice.px, 500 * dice.px * shape][:: 1 if dice.chance(0.8) else -1]
        tables["scene"] = dict(zip(("width", "height"), sides, strict=True)) | tables.get("scene", {})
        tables["sensor"] = {"noise": (0.38 if dice.chance(0.7) else dice.log(0.1, 3)) * dice.px**2} | tables["sensor"]
        tables["periphery"] = _periphery(dice)
        tables.setdefault("frames", dice.whole(150, 300))
        return Scenario(slots=self.slots, scenery_slots=SCENERY_SLOTS, action=self.action, **tables)


def _periphery(dice: Dice) -> Table:
    if dice.chance(0.7):
        return {"enabled": dice.chance(0.82)}
    return {"overlap_noise": dice.even(0.05, 0.3), "saliency_noise": dice.even(0.03, 0.15)}


def _wanderers(dice: Dice, count: int) -> tuple[Table, float]:
    """Targets that turn now and then, and the process noise that roughly accounts for them."""
    pace, turns, noise = dice.log(0.7, 1.4) * dice.px, dice.log(0.004, 0.025), dice.log(0.0007, 0.012) * dice.px**2
    speed = [dice.even(0.7, 2.3) * pace, 3 * pace]
    targets: Table = {"count": count, "radius": dice.even(6.5, 12) * dice.px, "speed": speed}
    if dice.chance(0.35):
        targets |= {"turn_chance": {"log": [turns / 12, 4 * turns]}, "process_noise": {"log": [noise / 10, 15 * noise]}}
    else:
        targets |= {"turn_chance": turns, "process_noise": noise}
    if dice.chance(0.1):
        targets |= {"circling": [-3, 3], "circling_swing": [0, 0.5]}
    if dice.chance(0.25):
        targets["contrast"] = [0.15, dice.even(0.3, 0.7)]
    return targets, (noise + 9 * turns * pace**2) * dice.log(0.7, 1.5)


def _groups(dice: Dice, like: Table, groups: int, size: int) -> list[Table]:
    together = {"together": True, "spread": dice.even(30, 60) * dice.px, "contrarians": [0, 1]}
    return [like | together | {"count": size}] * groups


def _turnover(dice: Dice) -> Table:
    rate = dice.log(0.004, 0.014)
    return {"present_chance": 0.65, "birth_chance": rate * dice.log(1.3, 3), "death_chance": rate}


def _occlusion(dice: Dice, chance: float) -> Table:
    if not dice.chance(chance):
        return {}
    side = dice.log(45, 85) * dice.px
    pieces = {"count": [dice.whole(1, 3), dice.whole(3, SCENERY_SLOTS)], "width": [0.8 * side, 1.25 * side]}
    return {"scene": {"occlusion": dice.chance(0.9)}, "scenery": [pieces | {"height": pieces["width"]}]}


def _fovea(dice: Dice, *, labelled: bool = True) -> Table:
    falloff = dice.log(18, 36) * dice.px
    finds_lost = {"attended_reach": math.inf} if labelled and dice.chance(0.85) else {}
    return {"kind": "fovea", "falloff": falloff, "reach": 4 * falloff} | finds_lost


def _faults(dice: Dice) -> Table:
    return {"labelled": False, "miss_chance": dice.even(0, 0.12), "clutter": dice.even(0, 0.2)}


def _world(targets: list[Table], noise: float, sensor: Table) -> Table:
    return {"targets": targets, "filter": {"process_noise": noise}, "sensor": sensor}


def _turning(dice: Dice, occlusion: float = 0.0) -> Table:
    targets, noise = _wanderers(dice, dice.whole(9, 14))
    sensor = {"miss_chance": dice.even(0, 0.2)} if dice.chance(0.1) else {}
    return _world([targets], noise, sensor) | _occlusion(dice, occlusion)


def _thronging(dice: Dice) -> Table:
    """So many that each waits long for a look, and a lost track often overlaps the wrong target."""
    targets, noise = _wanderers(dice, dice.whole(20, 40))
    haste = dice.log(0.8, 2)
    targets |= {"radius": dice.even(7, 17) * dice.px, "speed": [haste * speed for speed in targets["speed"]]}
    return _world([targets], noise * haste**2, {}) | _occlusion(dice, 0.5)


def _slow_gaze(dice: Dice) -> Table:
    targets, noise = _wanderers(dice, dice.whole(9, 14))
    sensor = {"gaze_speed": dice.log(40, 110) * dice.px} | (_fovea(dice) if dice.chance(0.85) else {})
    return _world([targets], noise, sensor) | _occlusion(dice, 0.1)


def _flocking(dice: Dice) -> Table:
    targets, noise = _wanderers(dice, 0)
    groups = dice.whole(3, 6)
    sensor = _fovea(dice) | ({"gaze_speed": dice.log(60, 200) * dice.px} if dice.chance(0.1) else {})
    return _world(_groups(dice, targets, groups, 24 // groups), noise, sensor) | _occlusion(dice, 0.1)


def _unlabelled(dice: Dice) -> Table:
    targets, noise = _wanderers(dice, dice.whole(7, 14))
    targets |= _turnover(dice) if dice.chance(0.75) else {}
    return _world([targets], noise, _faults(dice)) | _occlusion(dice, 0.25)


def _anonymous(dice: Dice) -> Table:
    """No labels and no way to search: what pixels make of a world of labelled targets."""
    targets, noise = _wanderers(dice, dice.whole(6, 12))
    sensor = _faults(dice) | {"clutter": 0.0}
    if dice.chance(0.3):
        sensor |= _fovea(dice, labelled=False) | {"gaze_speed": dice.log(40, 200) * dice.px}
    return _world([targets], noise, sensor) | _occlusion(dice, 0.5)


def _bustling(dice: Dice) -> Table:
    targets, noise = _wanderers(dice, dice.whole(7, 12))
    kinds = [targets | _turnover(dice), *_groups(dice, targets, dice.whole(1, 2), dice.whole(3, 5))]
    sensor = _fovea(dice, labelled=False) | _faults(dice)
    sensor |= {"gaze_speed": dice.log(60, 160) * dice.px} if dice.chance(0.8) else {}
    relevance = {"score": {"relevance": {"red": dice.even(1, 4)}}}
    return _world(kinds, noise, sensor) | _occlusion(dice, 0.75) | relevance


def _linear(dice: Dice) -> Table:
    """A few targets that move as the filter assumes, as in the thesis."""
    accelerates, unequal, area = dice.chance(0.35), dice.chance(0.5), dice.px**2
    noise, radius = dice.log(0.02, 1) * area, (25 if dice.chance(0.5) else dice.even(8, 30)) * dice.px
    start = [125 * dice.px, dice.even(160, 375) * dice.px]
    common = {
        "radius": radius,
        "x": start,
        "y": start,
        "speed": [0, dice.log(1.5, 40 if accelerates else 12) * dice.px],
    }
    common |= {"ay": [0, dice.even(0, 8) * dice.px]} if accelerates else {}
    span = {"log": [noise / dice.log(5, 300), noise * dice.log(1, 30)]} if unequal else noise
    targets = common | {"count": dice.whole(5, 8) if unequal and dice.chance(0.6) else dice.whole(2, 4)}
    scene = {"edge": "open", "occlusion": dice.chance(0.4)} | (
        {"motion": "constant-acceleration"} if accelerates else {}
    )
    frames = dice.whole(15, 35) if accelerates else dice.whole(40, 120)
    kinds = [targets | {"process_noise": span}]
    if dice.chance(0.2):  # the filter is told too much noise, which only its innovations give away
        kinds = [common | {"process_noise": noise, "filter_noise": noise * dice.log(1, 3000)} for _ in range(3)]
    return {"targets": kinds, "scene": scene, "sensor": {}, "frames": frames}


def _walking(dice: Dice) -> Table:
    """Labelled people who come and go, alone and in company, with small footprints and frequent slight turns."""
    pace, count = dice.log(0.7, 22) * dice.px, round(dice.log(8, 32))
    noise, leaving = (pace * dice.log(0.02, 0.2)) ** 2, min(pace / dice.px / dice.even(250, 700), 0.05)
    people: Table = {
        "radius": dice.log(3, 14) * dice.px,
        "speed": [dice.even(0, 0.7) * pace, 1.4 * pace],
        "process_noise": {"log": [noise / dice.log(2, 40), 2.5 * noise]},
        "turn_chance": {"log": [0.002, dice.log(0.005, 0.08)]},
        "turn_angle": [5, dice.even(20, 90)],
        "present_chance": 0.7,
        "birth_chance": leaving * dice.log(1, 5),
        "death_chance": leaving,
    }
    idle = round(count * dice.even(0, 0.3))
    standing = people | {"count": idle, "speed": [0, 0.1 * pace], "process_noise": noise / 100}
    tables = _world([people | {"count": count - idle}, standing], noise * dice.log(0.7, 2), {})
    return tables | {"scene": {"edge": "leave"}}


FAMILIES = {
    "random-turns": Family(14, "target", _turning),
    "random-occluders": Family(14, "target", lambda dice: _turning(dice, occlusion=1.0)),
    "random-throngs": Family(40, "target", _thronging),
    "random-saccades": Family(14, "target", _slow_gaze),
    "random-flocks": Family(24, "both", _flocking),
    "random-search": Family(16, "both", _unlabelled),
    "random-unlabelled": Family(12, "target", _anonymous),
    "random-plaza": Family(24, "both", _bustling),
    "random-linear": Family(8, "target", _linear),
    "random-crowds": Family(32, "target", _walking),
}
