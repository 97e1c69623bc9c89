"""Twenty odd worlds that no policy is developed on. `score_learned.py --only odd` scores them.

They show how a policy fares on what its makers did not think of. To change a policy because of a score here is to
spend them: write new ones then.
"""

from attention_env.scenario import Scenario

OPEN = {"edge": "open"}
BLIND = {"enabled": False}
COMING_AND_GOING = {"present_chance": 0.5, "birth_chance": 0.02, "death_chance": 0.01}
TRAFFIC = {"process_noise": 0.03, "present_chance": 0.2, "birth_chance": 0.04}

WORLDS = {
    "crossroads": {
        "description": "Two streams of traffic cross, and hide one another",
        "scene": {"edge": "leave", "occlusion": True},
        "targets": [
            {"count": 7, "x": 5, "y": [220, 280], "vx": [3, 7], "vy": 0} | TRAFFIC,
            {"count": 7, "x": [220, 280], "y": 5, "vx": 0, "vy": [3, 7]} | TRAFFIC,
        ],
    },
    "lift-shaft": {
        "description": "A tall, thin scene with three floors in the way",
        "scene": {"width": 60, "height": 1200, "grid": [1, 12], "occlusion": True},
        "scenery": [{"x": 30, "y": y, "width": 60, "height": 50} for y in (300, 600, 900)],
        "targets": [{"count": 6, "radius": 8, "vx": 0, "vy": [3, 9], "process_noise": 0.001, "process_noise_y": 0.1}],
    },
    "pinball": {
        "description": "Targets cross the scene in a dozen frames",
        "targets": [{"count": 5, "speed": [30, 45], "process_noise": 0.5}],
        "filter": {"initial_velocity_variance": 900},
    },
    "glacier": {
        "description": "Motion far smaller than the sensor's noise",
        "targets": [{"count": 9, "speed": [0, 0.02], "process_noise": {"log": [1e-8, 1e-5]}}],
        "sensor": {"noise": 6},
        "frames": 400,
    },
    "whale-and-krill": {
        "description": "One huge target swims over many specks",
        "scene": {"occlusion": True},
        "targets": [
            {"radius": 90, "speed": 4, "process_noise": 0.01},
            {"count": 14, "radius": 2, "speed": [0.3, 1], "turn_chance": 0.05, "process_noise": 0.002},
        ],
        "filter": {"process_noise": 0.03},
    },
    "stadium": {
        "description": "A hundred targets and five sensors",
        "scene": {"width": 1500, "height": 1000},
        "targets": [{"count": 100, "radius": 9, "turn_chance": 0.015, "process_noise": 0.01}],
        "sensor": {"count": 5},
        "filter": {"process_noise": 0.12},
        "frames": 90,
    },
    "carousel": {
        "description": "Tight, fast circles, which the filter takes for straight lines",
        "targets": [{"count": 7, "speed": [4, 6], "circling": [18, 30], "process_noise": 0.002}],
        "filter": {"process_noise": 3},
    },
    "worrier": {
        "description": "The filter is told a thousand times the true noise",
        "targets": [{"count": 9, "process_noise": {"log": [0.002, 0.05]}}],
        "filter": {"process_noise": 10},
    },
    "crossed-axes": {
        "description": "The filter is told that the noise is along the other axis",
        "scene": OPEN,
        "targets": [
            {"count": 4, "process_noise": 0.2, "process_noise_y": 0.002, "filter_noise": 0.002, "filter_noise_y": 0.2},
            {"count": 4, "process_noise": 0.05},
        ],
    },
    "sleepers": {
        "description": "Targets lie still, and each wakes at a moment of its own",
        "targets": [
            {"count": 10, "speed": 0, "process_noise": 1e-5}
            | {"changes": [{"frame": [35, 190], "vx": [-4, 4], "vy": [-4, 4]}]}
        ],
        "filter": {"process_noise": 0.02},
    },
    "flaky-camera": {
        "description": "Four looks in five find nothing",
        "targets": [{"count": 5, "turn_chance": 0.01, "process_noise": 0.02}],
        "sensor": {"miss_chance": 0.8},
        "filter": {"process_noise": 0.1},
    },
    "rubble": {
        "description": "Thirty small pieces of scenery, and no periphery",
        "scene": {"occlusion": True},
        "scenery": [{"count": 30, "width": [20, 35], "height": [20, 35]}],
        "targets": [{"count": 8, "radius": 5, "speed": [2, 3], "process_noise": {"log": [0.003, 0.1]}}],
        "periphery": BLIND,
    },
    "rockets": {
        "description": "Unequal accelerations that wander",
        "scene": {"edge": "open", "motion": "constant-acceleration"},
        "targets": [{"count": 9, "ax": [-0.1, 0.1], "process_noise": {"log": [1e-6, 0.003]}}],
        "frames": 100,
    },
    "floodlight": {
        "description": "A fovea that is nearly as wide as the scene, and is aimed at cells",
        "action": "region",
        "targets": [{"count": 14, "turn_chance": 0.03, "process_noise": 0.05}],
        "sensor": {"kind": "fovea", "falloff": 90, "noise": 1},
        "filter": {"process_noise": 0.3},
    },
    "convoys": {
        "description": "Two tight groups without labels, under a slow fovea",
        "action": "both",
        "slots": 16,
        "targets": [{"count": 5, "radius": 6, "together": True, "spread": 35, "turn_chance": 0.01}] * 2,
        "sensor": {"kind": "fovea", "falloff": 30, "labelled": False, "gaze_speed": 45},
        "filter": {"process_noise": 0.1},
    },
    "stowaways": {
        "description": "Unlabelled targets that hardly show in the saliency map, on a fine grid",
        "action": "both",
        "slots": 14,
        "scene": {"grid": [14, 14]},
        "targets": [{"count": 8, "contrast": 0.03, "speed": [0.3, 1], "process_noise": 0.005} | COMING_AND_GOING],
        "sensor": {"labelled": False, "reach": 60, "clutter": 0.1},
    },
    "eagle-and-owl": {
        "description": "One sharp, slow sensor and one vague, quick one",
        "targets": [{"count": 12, "turn_chance": 0.02, "process_noise": 0.02}],
        "sensor": [{"noise": 0.05, "gaze_speed": 40}, {"noise": 60}],
        "filter": {"process_noise": 0.2},
        "frames": 150,
    },
    "toll-road": {
        "description": "Looks are so dear that most frames have none, and there is no periphery",
        "targets": [{"count": 5, "process_noise": {"log": [0.002, 0.2]}}],
        "periphery": BLIND,
        "score": {"look_cost": 1500},
        "frames": 300,
    },
    "caste": {
        "description": "The calm targets matter most, and the wild ones hardly at all",
        "reward": "weighted",
        "targets": [
            {"count": 4, "colour": "red", "process_noise": 0.005},
            {"count": 4, "colour": "green", "process_noise": 0.05},
            {"count": 4, "colour": "blue", "process_noise": 0.5},
        ],
        "score": {"relevance": {"red": 100, "green": 10}},
    },
    "doorway": {
        "description": "Two cameras whose areas leave a strip between them unseen",
        "scene": {"width": 700, "height": 300},
        "targets": [{"count": 10, "vx": [2, 4], "vy": [-1, 1], "process_noise": 0.02}],
        "sensor": [{"area": [0, 0, 320, 300]}, {"area": [380, 0, 700, 300]}],
        "frames": 150,
    },
}


def odd_worlds() -> list[Scenario]:
    return [Scenario(name=name, warmup=30, **keys) for name, keys in WORLDS.items()]
