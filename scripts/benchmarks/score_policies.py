"""Print the tables of docs/results.md: every hand-written policy on the test split, 512 paired episodes."""

import attention_env
from attention_env.common import bundled
from attention_env.policies import BASELINES

RIVALS = [name for name in bundled.names(bundled.POLICIES) if name not in (*BASELINES, "learned")]

for group in ("challenge", "budget", "classic"):
    rivals = ["lookahead"] if group == "classic" else RIVALS
    results = attention_env.compare(group, [*BASELINES, *rivals], episodes=512, references=True, traces=False)
    columns = [*BASELINES, *rivals, "greedy-truth", "floor"]
    print(
        f"\n| {group} | Best baseline's objective | " + " | ".join(columns) + " |\n" + "|---" * (len(columns) + 2) + "|"
    )
    for name in results.scenarios:
        best = results[name, results[name, "floor"].baseline]
        ratios = " | ".join(f"{results[name, policy].ratio:.3g}" for policy in columns)
        margin = (best.objective_high - best.objective_low) / 2 / best.objective
        print(f"| `{name}` | {best.objective:.3g} ± {margin:.0%} | {ratios} |")
    means = {mean.policy: mean for mean in results.summary}
    print("| geometric mean | | " + " | ".join(f"{means[policy].ratio:.3g}" for policy in columns) + " |")
    print(f"\nlookahead: {means['lookahead'].ratio_low:.3f} to {means['lookahead'].ratio_high:.3f}")
