"""Tune hand-written policies on the validation split, and write the settings into policies/NAME.toml.

python scripts/tune.py [POLICY...] [--scenario NAME...] [--episodes N]

Every policy gets the same coordinate search, on the same episodes, over the settings that can matter in a scenario.
"""

import argparse
import tomllib

import tomli_w

import attention_env
from attention_env.common import bundled
from attention_env.evaluation import score_episodes
from attention_env.policies.priority import RULES
from attention_env.scenario import load_scenarios

FIRST_SEED = 10_000  # apart from the validation episodes on which checkpoints are chosen
WORTHWHILE = 0.996  # a smaller gain is more likely to be luck
LISTED = {
    "min_visibility": (0, 0.1, 0.3, 0.5, 0.7, 0.9),
    "back_off": (0, 1, 2, 4, 8),
    "hold": (True, False),
    "measure": ("sum", "area"),
    "search_every": (0, 2, 3, 4, 6, 9, 14, 24),
}


def knobs(rule, spec):
    """The settings that can change what this rule does under this Spec."""
    limited, unlabelled = spec.sensor.gaze_speed < float("inf"), not spec.sensor.labelled
    if rule == "lookahead":
        names = ["revisit", "patience", "calm", "turn_rate", "turn_size", "temper", "jolt", "coincidence", "back_off"]
        names += ["discovery_worth", "ghost_worth", "vanishing", "salient", "neglect", "calm_at_first"] * unlabelled
        return names + ["blur"] * (spec.sensor.kind == "fovea") + ["impatience", "pull", "pull_range"] * limited
    names = ["search_every", "staleness"] * unlabelled + ["back_off", "longest_wait"] + ["hold"] * limited
    names += ["min_visibility"] * spec.scene.occlusion + ["measure"] * (rule == "max-uncertainty")
    names += ["recovery"] * rule.startswith("saliency")
    return names + ["doubt_weight", "relevance_weight"] * (rule == "saliency-confidence")


def tune(name, scenario, episodes):
    scores = {}

    def mse(settings):
        key = tuple(settings.items())
        if key not in scores:
            policy = attention_env.load_policy(name, scenario, **settings)
            scores[key] = score_episodes(scenario, policy, episodes, FIRST_SEED).mse
        return scores[key]

    current = attention_env.load_policy(name, scenario).settings
    best = start = {knob: getattr(current, knob) for knob in knobs(name, scenario.spec)}
    for factor in (2.5, 1.5):
        for knob in best:
            if knob in LISTED and name != "lookahead":
                trial = min((best | {knob: value} for value in LISTED[knob]), key=mse)
                best = trial if mse(trial) < WORTHWHILE * mse(best) else best
                continue
            for step in (factor, 1 / factor):
                before = best
                while mse(trial := best | {knob: float(f"{best[knob] * step:.2g}")}) < WORTHWHILE * mse(best):
                    best = trial
                if best is not before:
                    break
    print(f"{name:20} {scenario.name:14} {mse(start):8.2f} -> {mse(best):8.2f} in {len(scores)} trials", flush=True)
    return {knob: value for knob, value in best.items() if value != getattr(type(current)(), knob)}


def save(name, scenario, settings):
    path = bundled.POLICIES / f"{name}.toml"
    file = tomllib.loads(path.read_text(encoding="utf-8"))
    tuned = file.get("tuned", {}) | {scenario: settings}
    file["tuned"] = {key: tuned[key] for key in sorted(tuned) if tuned[key]}
    path.write_text("# The `tuned` tables are written by scripts/tune.py.\n" + tomli_w.dumps(file), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="*", default=[*RULES, "lookahead"])
    parser.add_argument("--scenario", nargs="+", default=["challenge"])
    parser.add_argument("--episodes", type=int, default=256)
    arguments = parser.parse_args()
    for name in arguments.policies:
        for scenario in load_scenarios(arguments.scenario):
            save(name, scenario.name, tune(name, scenario, arguments.episodes))
