import numpy as np
import pytest

from attention_env import InputError
from attention_env.live.detections import read_detections, read_sequence_info

MOT = "3,-1,11,21,30,40,0.5,-1,-1,-1\n1,-1,101,201,10,20,0.9,-1,-1,-1\n"
ROWS = [[100, 200, 110, 220, 0.9], [10, 20, 40, 60, 0.5]]


def read(folder, text, encoding="utf-8"):
    (folder / "det.txt").write_text(text, encoding)
    return read_detections(folder / "det.txt")


@pytest.mark.parametrize(
    "text",
    [
        MOT,
        MOT.replace(",-1,-1,-1", ""),
        MOT.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        MOT.replace(",", " "),
        "Detections,,,,,,,,,\n" + MOT,
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n" + MOT,
        "score,frame,x1,y1,x2,y2\n0.5,2,10,20,40,60\n0.9,0,100,200,110,220\n",
    ],
)
def test_the_usual_forms(tmp_path, text):
    stored = read(tmp_path, text)
    assert (stored.frames.tolist(), stored.rows.tolist()) == ([0, 2], ROWS)


def test_classes_may_be_words_and_scores_may_be_unknown(tmp_path):
    rows = "".join(f"1,0,0,9,9,-1,{name}\n" for name in ("car", "person", "car"))
    assert read(tmp_path, "frame,left,top,w,h,conf,label\n" + rows).rows[:, 4:].tolist() == [[1, 0], [1, 1], [1, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3,4\n", "4 columns"),
        ("frame,x,y,w,h\n1,2,3,4,5\n", "names no left, top"),
        (MOT.replace("30,40", "-30,40"), "line 1, column 5.*no size"),
        (MOT.replace("3,-1", "0.5,-1"), "line 1, column 1.*not a frame"),
        (MOT.replace("101", "abc"), "line 2, column 3"),
        ("1,-1,0.1,0.2,0.3,0.4,0.9\n", "not shares"),
        ("", "no rows"),
    ],
)
def test_what_cannot_be_used_is_explained(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_window_cuts_boxes_and_the_frame_does_not(tmp_path):
    boxes = [(-10, 10, 20, 40), (80, 10, 110, 40), (90, 10, 120, 40)]
    stored = read(
        tmp_path, "frame,left,top,right,bottom\n" + "".join(f"1,{','.join(map(str, box))}\n" for box in boxes)
    )
    np.testing.assert_array_equal(stored.seen_in(0, (0, 0, 100, 50), (200, 50))[:, :4], [boxes[0], (80, 10, 100, 40)])
    assert not len(stored.seen_in(1, (0, 0, 100, 50), (200, 50)))


def test_a_damaged_description_is_named(tmp_path):
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nimWidth=wide\n")
    with pytest.raises(InputError, match=r"seqinfo\.ini"):
        read_sequence_info(tmp_path)
