"""The frozen, validated description of a task, and the public `Spec` drawn from it."""

from attention_env.scenario.files import GROUPS, ScenarioLike, group, load_scenario, load_scenarios, save_scenario
from attention_env.scenario.scenario import Perception, Reward, Scenario, Score, Split
from attention_env.scenario.spans import Span
from attention_env.scenario.spec import Action, Filter, Periphery, Scene, Sensor, Spec
from attention_env.scenario.truth import COLOURS, SHAPES, Camera, Change, Recording, Scenery, Targets

__all__ = [
    "COLOURS",
    "GROUPS",
    "SHAPES",
    "Action",
    "Camera",
    "Change",
    "Filter",
    "Perception",
    "Periphery",
    "Recording",
    "Reward",
    "Scenario",
    "ScenarioLike",
    "Scene",
    "Scenery",
    "Score",
    "Sensor",
    "Span",
    "Spec",
    "Split",
    "Targets",
    "group",
    "load_scenario",
    "load_scenarios",
    "save_scenario",
]
