"""Twenty odd worlds that no policy is developed on. `score_learned.py --only odd` scores them.

They show how a policy fares on what its makers did not think of. To change a policy because of a score here is to
spend them: write new ones then.
"""

import math

from attention_env.scenario import Scenario

OPEN = {"edge": "open"}
BLIND = {"enabled": False}
COMING_AND_GOING = {"present_chance": 0.5, "birth_chance": 0.02, "death_chance": 0.01}

WORLDS = {
    "corridor": {
        "description": "Two-way traffic in a long, narrow scene",
        "scene": {"width": 1600, "height": 80, "grid": [16, 1], "occlusion": True},
        "targets": [{"count": 9, "radius": 7, "vx": [-6, 6], "vy": [-0.2, 0.2], "process_noise": 0.03}],
    },
    "petri-dish": {
        "description": "A tiny scene of jittering cells",
        "scene": {"width": 40, "height": 40},
        "targets": [{"count": 15, "radius": 0.8, "speed": [0.1, 0.3], "turn_chance": 0.4, "process_noise": 1e-4}],
        "sensor": {"noise": 0.02},
        "filter": {"process_noise": 0.005},
    },
    "shipping": {
        "description": "Slow specks in a vast scene, seen by a poor sensor that often misses",
        "scene": {"width": 20_000, "height": 12_000, "edge": "open"},
        "targets": [{"count": 25, "radius": 15, "speed": [2, 12], "process_noise": {"log": [0.001, 0.3]}}],
        "sensor": {"noise": 900, "miss_chance": 0.5},
        "periphery": BLIND,
    },
    "hare-and-tortoises": {
        "description": "One wild target among many that hardly move, and the filter is told they are alike",
        "targets": [
            {"speed": 9, "turn_chance": 0.15, "process_noise": 0.2},
            {"count": 11, "speed": [0, 0.2], "process_noise": 1e-5},
        ],
        "filter": {"process_noise": 0.5},
    },
    "picket-fence": {
        "description": "Targets flicker behind nine narrow posts",
        "scene": {"occlusion": True},
        "scenery": [{"x": 50 * post, "y": 250, "width": 16, "height": 500} for post in range(1, 10)],
        "targets": [{"count": 7, "radius": 6, "vx": [1.5, 4], "vy": [-1, 1], "process_noise": 0.03}],
    },
    "tunnel": {
        "description": "One piece of scenery hides a third of the scene",
        "scene": {"occlusion": True},
        "scenery": [{"x": 250, "y": 250, "width": 170, "height": 500}],
        "targets": [{"count": 8, "vx": [3, 6], "vy": [-2, 2], "process_noise": 0.01}],
    },
    "balloons": {
        "description": "Huge targets that keep hiding one another",
        "scene": {"occlusion": True},
        "targets": [{"count": 6, "radius": [45, 75], "speed": [2, 5], "process_noise": 0.05}],
    },
    "overconfident": {
        "description": "The filter is told a hundredth of the true noise",
        "scene": OPEN,
        "targets": [{"count": 6, "process_noise": {"log": [0.03, 0.5]}}],
        "filter": {"process_noise": 0.002},
    },
    "swapped-labels": {
        "description": "The filter is told that the calm targets are the wild ones",
        "targets": [
            {"count": 4, "process_noise": 0.3, "filter_noise": 0.01},
            {"count": 4, "process_noise": 0.01, "filter_noise": 0.3},
        ],
    },
    "rails": {
        "description": "Noise along one axis only",
        "targets": [{"count": 10, "vx": [-3, 3], "vy": 0, "process_noise": 0.4, "process_noise_y": 0}],
    },
    "whistle": {
        "description": "Everybody stands, runs and stops at the same moments",
        "targets": [
            {
                "count": 9,
                "speed": 0,
                "process_noise": 0.001,
                "changes": [
                    {"frame": frame, "vx": [-pace, pace], "vy": [-pace, pace]}
                    for frame, pace in ((40, 5), (70, 0), (120, 7), (150, 0))
                ],
            }
        ],
        "filter": {"process_noise": 0.2},
    },
    "fountain": {
        "description": "Short-lived projectiles from one spout",
        "scene": {"edge": "leave", "motion": "constant-acceleration"},
        "targets": [
            {"count": 7, "radius": 5, "x": [240, 260], "y": 480, "vx": [-4, 4], "vy": [-14, -9], "ay": 0.3}
            | {"process_noise": 1e-4, "present_chance": 0.4, "birth_chance": 0.1}
        ],
    },
    "fogged-periphery": {
        "description": "The periphery is nearly all noise",
        "targets": [{"count": 10, "turn_chance": 0.02, "process_noise": 0.005}],
        "periphery": {"overlap_noise": 0.6, "saliency_noise": 0.5},
        "filter": {"process_noise": 0.15},
    },
    "telescope": {
        "description": "A very slow gaze among slow targets",
        "targets": [{"count": 7, "speed": [0.1, 0.5], "process_noise": 2e-4}],
        "sensor": {"gaze_speed": 18, "noise": 0.05},
        "frames": 400,
    },
    "mayflies": {
        "description": "Unlabelled targets that live for thirty frames",
        "action": "both",
        "slots": 16,
        "targets": [{"count": 10, "present_chance": 0.4, "birth_chance": 0.025, "death_chance": 0.033}],
        "sensor": {"labelled": False},
    },
    "snowstorm": {
        "description": "A few unlabelled targets in heavy clutter, on a coarse grid",
        "action": "both",
        "slots": 20,
        "scene": {"grid": [4, 4]},
        "targets": [{"count": 5, "process_noise": 0.02} | COMING_AND_GOING],
        "sensor": {"kind": "fovea", "falloff": 60, "reach": 110, "labelled": False, "clutter": 2, "miss_chance": 0.2},
    },
    "shoal": {
        "description": "One large school, and a fovea that is aimed at points",
        "action": "point",
        "targets": [{"count": 30, "radius": 4, "together": True, "spread": 90, "contrarians": 3, "turn_chance": 0.02}],
        "sensor": {"kind": "fovea", "falloff": 20, "attended_reach": math.inf},
        "filter": {"process_noise": 0.15},
    },
    "many-poor-eyes": {
        "description": "Nearly as many sensors as targets, all poor",
        "targets": [{"count": 10, "process_noise": {"log": [0.01, 2]}}],
        "sensor": {"count": 8, "noise": 30, "miss_chance": 0.4},
        "frames": 100,
    },
    "quadrants": {
        "description": "Four priced cameras that share no ground",
        "targets": [{"count": 12, "process_noise": 0.05}],
        "sensor": [{"area": [x, y, x + 250, y + 250]} for x in (0, 250) for y in (0, 250)],
        "score": {"look_cost": 3},
        "frames": 120,
    },
    "bodyguard": {
        "description": "One target matters three hundred times as much, it hides, and looks cost",
        "reward": "weighted",
        "scene": {"occlusion": True},
        "scenery": [{"count": 2}],
        "targets": [
            {"colour": "red", "speed": [2, 3], "process_noise": 0.05},
            {"count": 8, "colour": "blue", "speed": [2, 3], "process_noise": 0.05},
        ],
        "score": {"relevance": {"red": 300}, "look_cost": 5},
    },
}


def odd_worlds() -> list[Scenario]:
    return [Scenario(name=name, warmup=30, **keys) for name, keys in WORLDS.items()]
