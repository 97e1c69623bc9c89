import numpy as np
import pytest
import singh_contrary_motion as contrary
import singh_events as table
from singh_model import Observer

from attention_env import film, load_scenario


def test_the_events_and_delays_are_those_of_table_1():
    frames = [event.frame for event in table.events_of(load_scenario("events"))]
    assert frames == [1, 28, 81, 117, 178, 240, 316, 352, 485, 574, 612, 871, 908, 981, 1134]
    means = [np.mean(own, where=np.isfinite(own)) for own in table.PAPER.values()]
    assert means == pytest.approx([3.7, 5.4, 4.9, 1.6], abs=0.05)


def test_a_delay_counts_only_fixations_of_that_object_from_the_event_on():
    fixated = np.zeros((1, 10, 2), bool)
    fixated[0, [1, 6], 0] = fixated[0, 4, 1] = True
    events = [table.Event(frame, target, "") for frame, target in ((3, 0), (4, 1), (5, 1))]
    assert table.delays(fixated, events).tolist() == [[3, 0, np.inf]]


def test_the_first_six_events_are_fixated_in_time():
    scenario = load_scenario("events", frames=260)
    delays = table.delays(table.fixations(scenario, 0, "validation", [table.MODEL]), table.events_of(scenario))
    assert delays.shape == (1, 6)
    assert delays.max() <= table.IN_TIME
    assert delays.mean() <= 3


def test_an_object_first_shows_in_the_frame_of_its_event():
    shown = [set(np.unique(shot.owners).tolist()) - {0} for shot in film("events", frames=29)]
    assert [shown[frame] for frame in (0, 1, 27, 28)] == [set(), {1}, {1}, {1, 2}]


def test_confidence_draws_the_gaze_to_an_object_that_turns():
    observer, looks = Observer(saliency=False), []
    for frame in range(30):
        picture = np.zeros((200, 200, 3), np.uint8)
        corners = [(20 + 3 * frame, 20), (20 + 3 * min(frame, 40 - frame), 150)]  # the second turns back at frame 20
        for x, y in corners:
            picture[y : y + 12, x : x + 12, 0] = 255
        looks.append(int(observer(picture)[1] > 100))
    assert looks[21] == 1
    assert 0.3 < np.mean(looks[:20]) < 0.7


def test_only_conspicuity_stays_on_the_contrary_ball():
    shots = contrary.shots_of("plain", 0, "validation")[:60]
    plain = "conspicuity, exponent=0"
    balls = {
        name: contrary.fixated(contrary.gaze_of(name, shots), shots)[contrary.STARTS :]
        for name in ("conspicuity", plain)
    }
    assert np.mean(balls["conspicuity"] == 1) > 0.9
    assert np.mean(balls[plain] == 1) < 0.3
    assert len(set(balls[plain]) - {0}) >= 6  # it hops from ball to ball
