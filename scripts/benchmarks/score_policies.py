"""Print the tables of docs/results.md: the hand-written policies and the two filters, on the test split.

python scripts/benchmarks/score_policies.py [policies] [filters]
"""

import sys

import attention_env
from attention_env.common import bundled
from attention_env.policies import BASELINES

RIVALS = [name for name in bundled.names(bundled.POLICIES) if name not in (*BASELINES, "learned")]


def policies():
    for group in ("challenge", "budget", "classic"):
        rivals = ["lookahead"] if group == "classic" else RIVALS
        results = attention_env.compare(group, [*BASELINES, *rivals], episodes=512, references=True, traces=False)
        columns = [*BASELINES, *rivals, "greedy-truth", "floor"]
        print(
            f"\n| {group} | Best baseline's objective | "
            + " | ".join(columns)
            + " |\n"
            + "|---" * (len(columns) + 2)
            + "|"
        )
        for name in results.scenarios:
            best = results[name, results[name, "floor"].baseline]
            ratios = " | ".join(f"{results[name, policy].ratio:.3g}" for policy in columns)
            margin = (best.objective_high - best.objective_low) / 2 / best.objective
            print(f"| `{name}` | {best.objective:.3g} ± {margin:.0%} | {ratios} |")
        means = {mean.policy: mean for mean in results.summary}
        print("| geometric mean | | " + " | ".join(f"{means[policy].ratio:.3g}" for policy in columns) + " |")
        print(f"\nlookahead: {means['lookahead'].ratio_low:.3f} to {means['lookahead'].ratio_high:.3f}")


def filters():
    print("\n| Scenario | Kalman | NEES | Mixture | NEES | Its best baseline | Ratio |\n" + "|---" * 7 + "|")
    for group in ("challenge", "budget", "classic"):
        results = attention_env.compare(group, episodes=256, filters=["kalman", "mixture"], traces=False)
        for name in results.scenarios:
            plain, mixed = (
                min(
                    (row for row in results.rows if (row.scenario, row.filter) == (name, kind)),
                    key=lambda row: row.ratio,
                )
                for kind in ("kalman", "mixture")
            )
            scores = " | ".join(f"{row.objective:.3g} | {row.nees:.1f}" for row in (plain, mixed))
            print(f"| `{name}` | {scores} | {mixed.policy} | {mixed.ratio:.3f} |", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("policies", "filters"):
        {"policies": policies, "filters": filters}[part]()
