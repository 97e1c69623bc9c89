import time
from functools import partial

import numpy as np
import pytest

from attention_env.numerics import threads


def note(done, slow_scene, part):
    done.extend(part.tolist())
    time.sleep(0.0005 * (slow_scene in part))


@pytest.mark.parametrize("count", [2, 3, 7, 100])
@pytest.mark.parametrize("most", [2, 5])
def test_each_scene_is_done_once_whichever_thread_is_slow(monkeypatch, count, most):
    for slow_scene, pace in ((0, 0.2), (count - 1, 2.0), (0, 1.0)):
        monkeypatch.setattr(threads, "_pace", pace)
        for _ in range(20):
            threads.spread(partial(note, done := [], slow_scene), np.arange(count), 5000, most)
            assert sorted(done) == list(range(count))


def test_an_error_on_another_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        threads.spread(lambda part: 1 / int(part[0]), np.arange(10), 5000, 2)
