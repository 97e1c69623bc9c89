"""Families of random synthetic worlds. Each draw is a new scenario, so a policy cannot learn one by heart.

Numbers are drawn for a 500 px scene, and then the whole world is scaled to a random size.
"""

import math
from collections.abc import Callable
from itertools import pairwise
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

    def sample(self, generator: np.random.Generator, *, varied: bool = False) -> Scenario:
        """A `varied` world may also have the mixture filter, more sensors, weights or a price on looks."""
        draw = Draws(generator)
        tables = self.tables(draw)
        shape = 1.0 if draw.chance(0.7) else draw.uniform(0.5, 1)
        sides = [500 * draw.px, 500 * draw.px * shape][:: 1 if draw.chance(0.8) else -1]
        tables["scene"] = dict(zip(("width", "height"), sides, strict=True)) | tables.get("scene", {})
        noise = {"noise": (0.38 if draw.chance(0.7) else draw.log_uniform(0.1, 3)) * draw.px**2}
        sensor = tables["sensor"]
        tables["sensor"] = [noise | each for each in sensor] if isinstance(sensor, list) else noise | sensor
        tables["periphery"] = _periphery(draw) | tables.get("periphery", {})
        tables.setdefault("frames", draw.integer(150, 300))
        scenario = Scenario(slots=self.slots, scenery_slots=SCENERY_SLOTS, action=self.action, **tables)
        return scenario.changed(**_variation(draw, scenario)) if varied else scenario


def _variation(draw: Draws, scenario: Scenario) -> Table:
    spec = scenario.spec
    changes: Table = {}
    sensors, targets = len(spec.sensors), scenario.most_targets
    if draw.chance(0.45):
        changes["filter"] = {"kind": "mixture"}
    if sensors == 1 and targets >= 6 and draw.chance(0.1):
        sensors = draw.integer(2, min(targets // 3, 4))
        changes["sensor"] = {"count": sensors}
    if draw.chance(0.12):
        relevance = {colour: draw.log_uniform(2, 50) for colour in ("red", "blue")[: draw.integer(1, 2)]}
        changes["score"] = {"relevance": relevance}
        changes["reward"] = "weighted"
    if draw.chance(0.08):
        # About the error that taking turns leaves. A look is then worth a few times this, over the sensors.
        error = 0.5 * (spec.filter.process_noise or 0) * (targets / sensors) ** 3 + spec.sensor.noise
        price = min(error, 150 * draw.px**2) / sensors * draw.log_uniform(0.4, 20)
        changes["score"] = changes.get("score", {}) | {"look_cost": price}
    return changes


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


def _world(targets: list[Table], noise: float, sensor: Table | list[Table]) -> Table:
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


def _any_radius(draw: Draws) -> float:
    return draw.log_uniform(1.5, 55) * draw.px


def _blind(draw: Draws, chance: float) -> Table:
    return {"periphery": {"enabled": False}} if draw.chance(chance) else {}


def _schedules(draw: Draws) -> Table:
    """The textbook's problem: a matched filter, unequal targets, and often a poor sensor and no periphery."""
    area, noise = draw.px**2, draw.log_uniform(0.02, 3)
    span = {"log": [noise * area / draw.log_uniform(1.1, 3000), noise * area]}
    targets = {"count": draw.integer(3, 14), "radius": _any_radius(draw), "process_noise": span}
    sensor = {"noise": draw.log_uniform(0.1, 400) * area, "miss_chance": max(draw.uniform(-0.4, 0.5), 0)}
    scene = {"edge": "open" if draw.chance(0.7) else "bounce"}
    return {"targets": [targets], "scene": scene, "sensor": sensor} | _blind(draw, 0.5)


def _mistuned(draw: Draws) -> Table:
    """A few like targets close together. Mostly, the filter is told another noise for each, or for each axis."""
    accelerates, noise = draw.chance(0.5), draw.log_uniform(0.04, 1) * draw.px**2
    start = [130 * draw.px, draw.uniform(200, 370) * draw.px]
    like = {"radius": draw.uniform(12, 30) * draw.px, "x": start, "y": start, "process_noise": noise}
    like["speed"] = [0, draw.log_uniform(3, 30 if accelerates else 10) * draw.px]
    keys = ("filter_noise", "filter_noise_y")[: draw.integer(0, 2)]
    least, most = draw.log_uniform(0.5, 20), draw.log_uniform(30, 4000)
    kinds = [like | {key: noise * draw.log_uniform(least, most) for key in keys} for _ in range(draw.integer(2, 5))]
    scene = {"edge": "open", "occlusion": draw.chance(0.15 if keys else 0.6)}
    scene["motion"] = "constant-acceleration" if accelerates else "constant-velocity"
    frames = draw.integer(15, 30) if accelerates else draw.integer(30, 70)
    return {"targets": kinds, "scene": scene, "sensor": {}, "frames": frames}


def _curves(draw: Draws) -> Table:
    """Targets that circle, or fall and bounce."""
    pace, turn = draw.log_uniform(1.5, 8) * draw.px, draw.log_uniform(1, 10)
    targets = {
        "count": draw.integer(4, 14),
        "radius": _any_radius(draw),
        "speed": [draw.uniform(0.2, 0.9) * pace, pace],
    }
    targets["process_noise"] = draw.log_uniform(0.0003, 0.02) * draw.px**2
    if draw.chance(0.15):
        falling = targets | {"count": draw.integer(2, 6), "ay": [0, draw.uniform(0.1, 1) * draw.px]}
        return {"targets": [falling], "scene": {"motion": "constant-acceleration"}, "sensor": {}}
    targets |= {"circling": [draw.uniform(-1, 0.8) * turn, turn], "circling_swing": [0, draw.uniform(0, 0.8)]}
    noise = (pace * math.radians(turn)) ** 2 * draw.log_uniform(0.5, 15)
    return _world([targets], noise, {}) | _occlusion(draw, 0.15) | _blind(draw, 0.1)


def _jerks(draw: Draws) -> Table:
    """Targets that change course all the time, and so stay in one place, under a filter that may be far off."""
    pace, turns = draw.log_uniform(0.4, 8) * draw.px, draw.log_uniform(0.03, 0.5)
    start = [draw.uniform(40, 180) * draw.px, 250 * draw.px]
    targets = {"count": draw.integer(4, 16), "radius": _any_radius(draw), "x": start, "y": start}
    targets |= {"speed": [draw.uniform(0, 0.8) * pace, 1.4 * pace], "turn_angle": [10, draw.uniform(50, 180)]}
    targets |= {"turn_chance": {"log": [turns / draw.log_uniform(1.1, 8), turns]}}
    targets |= {"process_noise": (pace * draw.log_uniform(0.01, 0.2)) ** 2}
    scene = {"scene": {"edge": "open" if draw.chance(0.7) else "bounce"}}
    return _world([targets], turns * pace**2 * draw.log_uniform(0.02, 3), {}) | scene


def _swarms(draw: Draws) -> Table:
    """Far more walkers than one sensor can follow, who meander, and come and go."""
    pace, leaving = draw.log_uniform(1, 14) * draw.px, draw.log_uniform(0.004, 0.03)
    count, noise = draw.integer(28, 48), (pace * draw.log_uniform(0.03, 0.2)) ** 2
    people: Table = {
        "radius": draw.log_uniform(2.5, 16) * draw.px,
        "birth_chance": 8 * leaving,
        "death_chance": leaving,
    }
    people |= {"turn_chance": {"log": [0.01, draw.log_uniform(0.03, 0.3)]}, "turn_angle": [5, draw.uniform(20, 90)]}
    idle = round(count * draw.uniform(0, 0.4))
    walking = people | {"count": count - idle, "speed": [0.4 * pace, 1.4 * pace], "process_noise": noise / 5}
    standing = people | {"count": idle, "speed": [0, 0.2 * pace], "process_noise": noise / 100}
    scene = {"scene": {"edge": "open" if draw.chance(0.5) else "leave"}, "frames": draw.integer(70, 200)}
    return _world([walking, standing], noise * draw.log_uniform(0.5, 3), {}) | scene


def _surveillance(draw: Draws) -> Table:
    """Small unlabelled targets under a wide and noisy beam, with clutter and mostly no periphery."""
    pace, area, reach = (
        draw.log_uniform(0.3, 3) * draw.px,
        draw.px**2,
        draw.log_uniform(46, 130 if draw.chance(0.4) else 70) * draw.px,
    )
    noise = (pace * draw.log_uniform(0.01, 0.1)) ** 2
    targets: Table = {
        "count": draw.integer(5, 14),
        "radius": draw.log_uniform(0.7, 8) * draw.px,
        "process_noise": noise,
    }
    targets |= {"speed": [0.4 * pace, pace]} | _turnover(draw) | {"death_chance": max(draw.uniform(-0.003, 0.005), 0)}
    sensor = {"kind": "fovea", "reach": reach, "falloff": reach * draw.log_uniform(0.4, 3), "labelled": False}
    sensor |= {"noise": draw.log_uniform(0.3, 10) * area, "miss_chance": draw.uniform(0, 0.3)}
    sensor |= {"clutter": draw.uniform(0, 0.8)}
    scene = {"edge": "leave" if draw.chance(0.7) else "bounce"}
    return {"targets": [targets], "scene": scene, "sensor": sensor} | _blind(draw, 0.7)


def _teams(draw: Draws) -> Table:
    targets, noise = _wanderers(draw, draw.integer(20, 36))
    scale = draw.uniform(0.55, 1)  # as if the scene had grown with the crowd
    targets |= {"radius": scale * targets["radius"], "speed": [scale * speed for speed in targets["speed"]]}
    sensor: Table = {"count": draw.integer(2, 4)}
    sensor |= {"gaze_speed": draw.log_uniform(80, 400) * draw.px} if draw.chance(0.7) else {}
    return _world([targets], noise * scale**2, sensor) | _occlusion(draw, 0.6) | {"frames": draw.integer(60, 120)}


def _handovers(draw: Draws) -> Table:
    """Cameras side by side along a hall, and often one more that is vague but can look anywhere."""
    targets, noise = _wanderers(draw, draw.integer(10, 20))
    scale, cameras, shared = draw.uniform(0.5, 1), draw.integer(2, 3), max(draw.uniform(-10, 45), 0)
    targets |= {"radius": scale * targets["radius"], "speed": [scale * speed for speed in targets["speed"]]}
    width, height, speed = 500 * draw.px, draw.uniform(150, 400) * draw.px, draw.log_uniform(30, 200) * draw.px
    sensors: list[Table] = []
    for left, right in pairwise(np.linspace(0, width, cameras + 1).tolist()):
        area = [max(left - shared * draw.px, 0), 0, min(right + shared * draw.px, width), height]
        sensors.append({"area": area, "gaze_speed": speed})
    if draw.chance(0.7):
        wide = {"kind": "fovea", "reach": draw.uniform(60, 130) * draw.px, "attended_reach": math.inf}
        wide |= {"falloff": draw.log_uniform(60, 200) * draw.px, "noise": draw.log_uniform(5, 80) * draw.px**2}
        sensors.insert(draw.integer(0, cameras), wide)
    scene = {"scene": {"width": width, "height": height}, "frames": draw.integer(60, 120)}
    price = {"score": {"look_cost": draw.log_uniform(0.3, 10) * draw.px**2}} if draw.chance(0.15) else {}
    return _world([targets], noise * scale**2, sensors) | scene | price


def _thrifty(draw: Draws) -> Table:
    """Few enough targets that many looks are not worth their price."""
    count = draw.integer(3, 10)
    targets, noise = _wanderers(draw, count)
    price = 0.5 * noise * count**3 * draw.log_uniform(0.7, 40)
    return _world([targets], noise, {}) | _occlusion(draw, 0.2) | {"score": {"look_cost": price}}


def _priorities(draw: Draws) -> Table:
    """A few targets count for far more than the rest."""
    count, few = draw.integer(8, 16), draw.integer(1, 4)
    targets, noise = _wanderers(draw, count)
    if draw.chance(0.3):
        noise = draw.log_uniform(0.01, 0.3) * draw.px**2
        targets |= {"turn_chance": 0, "process_noise": noise}
    kinds = [targets | {"count": few, "colour": "red"}, targets | {"count": count - few, "colour": "green"}]
    score = {"reward": "weighted", "score": {"relevance": {"red": draw.log_uniform(3, 60)}}}
    return _world(kinds, noise, {}) | _occlusion(draw, 0.2) | score


def _any_targets(draw: Draws, count: int, pace: float) -> tuple[Table, float]:
    """Targets with any mixture of drift, turns and circling, and the process noise that roughly accounts for them."""
    noise = (pace * draw.log_uniform(0.01, 0.25)) ** 2
    targets: Table = {"count": count, "speed": [draw.uniform(0, 0.9) * pace, 1.3 * pace]}
    targets["process_noise"] = {"log": [noise / draw.log_uniform(3, 300), 2 * noise]} if draw.chance(0.4) else noise
    if draw.chance(0.2):
        targets["process_noise_y"] = noise * draw.log_uniform(0.001, 1)
    if draw.chance(0.55):
        turns = draw.log_uniform(0.003, 0.2)
        targets |= {"turn_chance": turns, "turn_angle": [draw.uniform(5, 60), draw.uniform(60, 180)]}
        noise += turns * pace**2
    if draw.chance(0.2):
        turn = draw.log_uniform(1, 15)
        targets |= {"circling": [-turn, turn], "circling_swing": [0, 0.9], "circling_period": [10, 100]}
        noise += 2 * (pace * math.radians(turn)) ** 2
    if count > 3 and draw.chance(0.15):
        targets |= {"together": True, "spread": draw.uniform(30, 120) * draw.px, "contrarians": [0, 2]}
    return targets, noise


def _medley(draw: Draws, *, searches: bool) -> Table:
    """Every setting is drawn on its own and over a wide range, so that no kind of world is assumed."""
    count, pace, radius = round(draw.log_uniform(3, 16)), draw.log_uniform(0.2, 10) * draw.px, _any_radius(draw)
    others = draw.integer(1, count - 1) if draw.chance(0.3) else 0
    targets, noise = _any_targets(draw, count - others, pace)
    kinds = [targets, *([_any_targets(draw, others, pace * draw.log_uniform(0.03, 3))[0]] if others else [])]
    common = {"radius": [radius * draw.uniform(0.6, 1), radius]} | (_turnover(draw) if draw.chance(0.2) else {})
    tables = _world([each | common for each in kinds], noise * draw.log_uniform(0.1, 10), {})
    if draw.chance(0.25):
        del tables["filter"]  # it is then told each target's drift, and nothing of its turns
    tables["scene"] = {"edge": "bounce" if searches or draw.chance(0.7) else "open", "occlusion": draw.chance(0.4)}
    if tables["scene"]["occlusion"] and draw.chance(0.7):
        sides = {side: {"log": [15 * draw.px, 200 * draw.px]} for side in ("width", "height")}
        tables["scenery"] = [sides | {"count": [1, SCENERY_SLOTS]}]
    sensor = tables["sensor"] = {"miss_chance": max(draw.uniform(-0.6, 0.5), 0)}
    if draw.chance(0.4):
        sensor["noise"] = draw.log_uniform(0.03, 100) * draw.px**2
    if draw.chance(0.2):
        sensor["gaze_speed"] = max(draw.log_uniform(15, 300) * draw.px, 8 * pace)
    if searches:
        labelled = draw.chance(0.5)
        sensor |= _fovea(draw, labelled=labelled) if labelled or draw.chance(0.5) else {}
        sensor |= {} if labelled else {"labelled": False, "clutter": draw.log_uniform(0.02, 1.5)}
    elif draw.chance(0.15):
        sensor["count"] = draw.integer(2, min(count - 1, 6))
    noises = {"overlap_noise": draw.log_uniform(0.04, 0.6), "saliency_noise": draw.log_uniform(0.03, 0.4)}
    return tables | ({"periphery": noises} if draw.chance(0.25) else {})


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
    "random-swarms": Family(48, "target", _swarms),
    "random-schedules": Family(14, "target", _schedules),
    "random-mistuned": Family(5, "target", _mistuned),
    "random-curves": Family(14, "target", _curves),
    "random-jerks": Family(16, "target", _jerks),
    "random-surveillance": Family(20, "both", _surveillance),
    "random-teams": Family(36, "target", _teams),
    "random-handovers": Family(20, "target", _handovers),
    "random-prices": Family(10, "target", _thrifty),
    "random-priorities": Family(16, "target", _priorities),
    "random-medley": Family(16, "target", lambda draw: _medley(draw, searches=False)),
    "random-medley-search": Family(18, "both", lambda draw: _medley(draw, searches=True)),
}
