import numpy as np
import pytest
import singh_contrary_motion as contrary
import singh_events as table

from attention_env import load_scenario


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


def test_the_first_six_events_are_attended_in_time():
    scenario = load_scenario("events", perception="pixels", frames=260)
    cells, events = table.conspicuity_cells(scenario, 0, "validation")[None], table.events_of(scenario)
    delays = table.delays(table.fixations(scenario, table.MODEL, cells, "validation") <= 25, events)
    assert delays.shape == (1, 6)
    assert delays.max() <= table.IN_TIME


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
