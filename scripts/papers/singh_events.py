"""Singh, Maji and Mukerjee, Table 1: frames from each event to the first fixation on its object."""

from argparse import Namespace
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from presenting import BLUE, ORANGE, add_legend, options, present, print_table, sheet
from singh_model import Observer, group

from attention_env import Scenario, film, load_scenario
from attention_env.evaluation.panels import FAINT, GREY, INK
from attention_env.numerics.records import Array
from attention_env.scenario import Split

IN_TIME = 18  # frames: the slowest response of the paper's people
NIL = np.inf  # the event did not move the gaze
PAPER = {  # the delays of Table 1, in the order of the events
    "person 1": (0, 2, 1, 7, 12, 1, 1, 2, 2, 6, NIL, 1, 5, 8, NIL),
    "person 2": (0, 15, 6, 7, 12, 2, 1, 2, 2, 6, NIL, 1, 5, 8, 9),
    "person 3": (0, 18, 5, NIL, 4, 7, 4, 2, 5, 2, NIL, 7, 3, 4, 3),
    "paper's model": (0, 0, 1, 1, 1, 6, 1, 1, 5, 1, 1, 0, 1, 1, 4),
}

Gazer = Callable[[Array], Array]  # from each frame in turn to the (x, y) pixel that is fixated


def at_random() -> Gazer:
    """A control, which looks at any object of each frame."""
    rng = np.random.default_rng(0)
    return lambda frame: rng.choice(objects.centroids) if len(objects := group(frame)) else np.zeros(2)


MODEL = "ours"
OBSERVERS: dict[str, Callable[[], Gazer]] = {
    MODEL: Observer,
    "ours without confidence": partial(Observer, confidence=False),
    "ours without saliency": partial(Observer, saliency=False),
    "an object at random": at_random,
}


class Event(NamedTuple):
    frame: int
    target: int
    name: str


def events_of(scenario: Scenario) -> list[Event]:
    events = []
    for target, kind in enumerate(scenario.targets):
        events.append(Event(int(kind.born.low), target, f"{kind.colour[0]} appears"))
        events += [Event(int(each.frame.low), target, f"{kind.colour[0]} turns {each.colour}") for each in kind.changes]
    return sorted(event for event in events if event.frame < scenario.frames)


def fixations(scenario: Scenario, seed: int, split: Split, observers: Iterable[str]) -> Array:
    """(observers, frames, targets) bool: whether the pixel under the gaze shows that target.

    An observer is given the pictures alone.
    """
    gazers, fixated = [OBSERVERS[name]() for name in observers], []
    for shot in film(scenario, seed, split=split):
        across, down = np.rint([gazer(shot.frame) for gazer in gazers]).astype(int).T
        fixated.append(shot.owners[down, across, None] == 1 + np.arange(len(shot.positions)))
    return np.stack(fixated, axis=1)


def delays(fixated: Array, events: Iterable[Event]) -> Array:
    """(seeds, events) in frames: 0 for a fixation in the event's own frame, and infinite if there never is one."""
    after = [fixated[:, event.frame :, event.target] for event in events]
    return np.column_stack([np.where(each.any(axis=1), each.argmax(axis=1), np.inf) for each in after])


def draw(events: list[Event], ours: Array) -> Figure:
    figure, ((axes,),) = sheet(1, 1, (8.6, 2.9))
    people = np.array([own for name, own in PAPER.items() if "person" in name])
    looks: dict[str, tuple[Array, dict[str, Any]]] = {
        "the three people": (people, {"color": GREY, "marker": "o", "markerfacecolor": "none"}),
        "the paper's model": (np.array([PAPER["paper's model"]]), {"color": ORANGE, "marker": "D"}),
        f"ours, {len(ours)} seeds": (ours, {"color": BLUE, "marker": "o"}),
    }
    looks = {name: (found, look | {"linestyle": "", "markersize": 3.6}) for name, (found, look) in looks.items()}
    slowest = max(ours[np.isfinite(ours)].max(initial=0), IN_TIME)
    never = 1.15 * slowest
    for side, (found, look) in zip((-0.3, -0.03, 0.26), looks.values(), strict=True):
        nudges = 0.25 * (np.arange(len(found)) - (len(found) - 1) / 2) / len(found)
        axes.plot(np.arange(len(events)) + side + nudges[:, None], np.minimum(found, never), **look)
    for place in range(0, len(events), 2):
        axes.axvspan(place - 0.5, place + 0.5, color=FAINT, alpha=0.45, linewidth=0, zorder=0)
    limit = {"color": INK, "linewidth": 0.6, "linestyle": "--"}
    axes.axhline(IN_TIME, **limit)
    ticks = list(range(0, int(slowest) + 1, 6 * int(1 + slowest // 48)))
    axes.set_yticks([*ticks, never], [*map(str, ticks), "never"])
    axes.set_xticks(range(len(events)), ["{}\n{}\n{}".format(e.frame, *e.name.split(" ", 1)) for e in events], size=7)
    axes.set(
        xlim=(-0.5, len(events) - 0.5),
        xlabel="event and its frame",
        ylabel="delay to fixation (frames)",
    )
    add_legend(figure, {name: look for name, (_, look) in looks.items()} | {f"{IN_TIME} frames": limit})
    return figure


def experiment(arguments: Namespace) -> list[Figure]:
    scenario = load_scenario("events")
    events = events_of(scenario)
    fixated = np.stack([fixations(scenario, seed, arguments.split, OBSERVERS) for seed in range(arguments.episodes)], 1)
    ours = {name: delays(own, events) for name, own in zip(OBSERVERS, fixated, strict=True)}
    everyone = {name: np.array([own]) for name, own in PAPER.items()} | ours

    def each_seed(found: Array) -> str:
        return " ".join(f"{delay:.0f}" if np.isfinite(delay) else "never" for delay in found)

    def totals(found: Array) -> list[str]:
        seen = found[np.isfinite(found)]
        middle = [f"{seen.mean():.1f}", f"{np.median(seen):g}", f"{seen.max():.0f}"] if len(seen) else ["none"] * 3
        return [f"{(found <= IN_TIME).sum()} of {found.size}", str(found.size - len(seen)), *middle]

    print_table(
        "Frames from the event until the gaze is inside its object, for each seed.",
        ("Frame", "Event", *PAPER, MODEL),
        ([e.frame, e.name, *(each_seed(everyone[n][:, i]) for n in (*PAPER, MODEL))] for i, e in enumerate(events)),
    )
    print_table(
        "The mean, median and slowest leave out the events that were never attended.",
        ("Observer", f"Within {IN_TIME} frames", "Never", "Mean", "Median", "Slowest"),
        ([name, *totals(found)] for name, found in everyone.items()),
    )
    return [draw(events, ours[MODEL])]


if __name__ == "__main__":
    present(experiment, options(__doc__, episodes=4), "events")
