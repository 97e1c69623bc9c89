"""A table is read rightly or refused, what a refusal offers works, and unusual but real motion is accepted."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from attention_env.common.errors import InputError
from attention_env.scenario import load_scenario, save_scenario
from attention_env.trajectories import read_trajectories

TABLES = Path(__file__).parent / "tables"
CLEAN = pd.read_csv(TABLES / "clean.csv")


def shape(tracks):
    return len(tracks.names), tracks.frame[-1] + 1


def assert_clean(tracks):
    assert shape(tracks) == (3, 90)
    np.testing.assert_allclose(tracks.position, CLEAN[["x", "y"]])


def follow_advice(source):
    """Read a table that is refused, with the first option that the refusal offers."""
    with pytest.raises(InputError) as refusal:
        read_trajectories(source)
    option, value = re.search(r"--(columns|layout) (\S+\w)", str(refusal.value)).groups()
    return read_trajectories(source, **{option: value})


@pytest.mark.parametrize(
    "name",
    [
        *("clean.csv", "clean.csv.gz", "windows_1252.csv", "utf16_tabs.txt", "row_numbers_named_id.csv"),
        *("dots_group_thousands.csv", "time_hhmmss.csv", "time_yyyymmdd.csv", "sixty_fps_rounded.csv"),
    ],
)
def test_the_same_tracks_written_another_way(name):
    assert_clean(read_trajectories(TABLES / name))


@pytest.mark.parametrize("name", ["windows_1252.csv", "utf16_tabs.txt"])
def test_names_keep_their_letters(name):
    assert read_trajectories(TABLES / name).names == ("Zoë", "René", "Søren")


@pytest.mark.parametrize(("encoding", "names"), [("cp1252", "éèê"), ("utf-8", "😀Ã§")])
def test_text_need_not_look_like_prose(tmp_path, encoding, names):
    CLEAN.assign(track=list(names) * 90).to_csv(tmp_path / "t.csv", index=False, encoding=encoding)
    assert read_trajectories(tmp_path / "t.csv").names == tuple(names)


def test_scattered_sightings_get_no_offer():
    frame, (x, y) = np.arange(200) // 10, np.random.default_rng(0).random((2, 200))
    with pytest.raises(InputError, match="single row") as refusal:
        read_trajectories(pd.DataFrame(np.column_stack([frame, np.arange(200), x, y])))
    assert "frame=" not in str(refusal.value)


def test_empty_positions_are_filled_and_counted():
    assert read_trajectories(TABLES / "missing_positions.csv").describe() == (
        "Columns frame=frame,id=track,x=x,y=y: 3 tracks over 90 steps of 1 frame. "
        "Rows filled: 3. Rows dropped: 3 with no position."
    )


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("simulator_nine_columns.txt", read_trajectories),
        ("persid_comment_header.txt", read_trajectories),
        ("id_first_five_columns.txt", follow_advice),
    ],
)
def test_pedestrian_simulators(name, read):
    tracks = read(TABLES / name)
    assert (shape(tracks), tracks.bounds[::2], tracks.size) == ((3, 12), (1.3, 3.0), None)


@pytest.mark.parametrize("name", ["kitti_like.txt", "pixel_corners_and_metre_sizes.txt"])
def test_kitti(name):
    tracks = read_trajectories(TABLES / name)
    assert (shape(tracks), tracks.position[0].tolist()) == ((2, 12), [120, 170])
    assert (tracks.size == (40, 100)).all()


@pytest.mark.parametrize("shift", [0, 174.99])  # the second crosses the 180th meridian
def test_degrees_become_metres(shift):
    table = pd.read_csv(TABLES / "lat_lon.csv")
    tracks = read_trajectories(table.assign(longitude=(table["longitude"] + shift + 180) % 360 - 180))
    assert shape(tracks) == (2, 12)
    np.testing.assert_allclose(tracks.position[-2:] - tracks.position[:2], [(0, 611.6), (611.6, 0)], atol=0.5)


def test_mixed_report_rates():
    tracks = read_trajectories(TABLES / "mixed_report_rates.csv")
    assert [tuple(tracks.seconds[tracks.identity == i][[0, -1]]) for i in range(len(tracks.names))] == [(0, 300)] * 3


@pytest.mark.parametrize("columns", [None, "frame,id,x,y"])
def test_a_wild_row_is_named(columns):
    with pytest.raises(InputError, match="line 606: the position leaps"):
        read_trajectories(TABLES / "one_wild_row.csv", columns=columns)


def test_a_wide_table_is_asked_for_rows():
    with pytest.raises(InputError, match=r"a row for each target \(each player, say\) and frame"):
        read_trajectories(TABLES / "wide_players.csv")


def test_swapped_columns_are_refused_however_they_were_chosen():
    assert_clean(follow_advice(TABLES / "id_first_no_header.csv"))
    for choice in ({"layout": "eth-ucy"}, {"columns": "frame,id,x,y"}):
        with pytest.raises(InputError, match=r"swapped.*--columns frame=2,id=1,x=3,y=4"):
            read_trajectories(TABLES / "id_first_no_header.csv", **choice)


def written(tmp_path, header, pattern):
    rows = [pattern.format(n=n, f=f, i=i, x=x, y=y, s=f / 4) for n, (f, i, x, y) in enumerate(CLEAN.to_numpy())]
    (tmp_path / "tracks.txt").write_text("\n".join([header, *rows]))
    return tmp_path / "tracks.txt"


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("", "{n},{f},{i},{x},{y}"),
        ("", "{i} {s} {x} {y} 1.{i}"),
        ("", "{i} {f} {x} {y} 0.0 0.2 0.3 90 40"),
        ("", "{x},{y},{f},p{i},walking"),
        ("Bild;Wer;Ost;Nord", "{f};{i};{x};{y}"),
        ("id,frame,shirt no,x,y", "{n},{f},{i},{x},{y}"),
        ("when,who,kind,x,y", "2024-01-31 12:00:{s:05.2f},p{i},car,{x},{y}"),
        ("frame,id,x,y,X", "{f},{i},{x},{y},0"),
    ],
)
def test_what_a_refusal_offers_works(tmp_path, header, pattern):
    assert_clean(follow_advice(written(tmp_path, header, pattern)))


def test_offers_for_boxes_one_target_and_random_motion(tmp_path):
    assert (follow_advice(written(tmp_path, "", "{f},{i},{x},{y},4,6")).size == (4, 6)).all()
    assert shape(follow_advice(CLEAN.query("track == 1").drop(columns="track"))) == (1, 90)
    x, y = np.random.default_rng(0).random((2, len(CLEAN)))
    assert shape(follow_advice(CLEAN.assign(x=x, y=y))) == (3, 90)


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("pedestrianId simTime endTime-PID1 startX-PID1 startY-PID1 targetId-PID2", "{i} {s} {s} {x} {y} 4"),
        ("timeStep pedestrianId x-PID1 y-PID1", "{f} {i} {x} {y}"),
        ("Vehicle_ID,Frame_ID,Global_Time,Local_X,Local_Y,Global_X,Global_Y,v_Width", "{i},{f},{f}00,{x},{y},1,1,6"),
    ],
    ids=["Vadere's steps", "Vadere's positions", "NGSIM"],
)
def test_known_headers(tmp_path, header, pattern):
    assert_clean(read_trajectories(written(tmp_path, header, pattern)))


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("MMSI,BaseDateTime,LAT,LON,VesselName,Width", "36{i},2024-01-31T12:00:{s:05.2f},6.{y:04},5.{x:04},,9"),
        ("# Timestamp,Type of mobile,MMSI,Latitude,Longitude", "31/01/2024 12:00:{s:05.2f},A,{i},6.{y:04},5.{x:04}"),
        ("time,icao24,lat,lon,callsign,onground", "17000000{f:02},4e1{i},6.{y:04},5.{x:04},,False"),
        (
            "event-id,visible,timestamp,location-long,location-lat,individual-local-identifier",
            '{n},true,2024-01-31 12:00:{s:06.3f},5.{x:04},6.{y:04},"stork {i}"',
        ),
    ],
    ids=["US ships", "Danish ships", "OpenSky", "Movebank"],
)
def test_known_headers_in_degrees(tmp_path, header, pattern):
    tracks = read_trajectories(written(tmp_path, header, pattern))
    degrees = (CLEAN[["x", "y"]] - CLEAN[["x", "y"]].iloc[0]) / 1e4
    metres = degrees * 111_195 * np.array([np.cos(np.radians(6.07)), 1])
    np.testing.assert_allclose(tracks.position - tracks.position[0], metres, atol=3)


def test_a_ship_that_reports_twice_in_a_second_or_has_no_fix():
    table = pd.read_csv(TABLES / "lat_lon.csv")
    extra = pd.DataFrame([(10, 111, 60.00051, 5.0), (15, 111, 91, 181)], columns=table.columns)
    tracks = read_trajectories(pd.concat([table, extra]))
    assert shape(tracks) == (2, 12)
    assert tracks.describe().endswith("Rows dropped: 1 with no position, 1 repeated.")


@pytest.mark.parametrize(
    "columns",
    [
        "frame=2,id=1,x=4,y=5",
        "time=Bild, id=wer, x=Ost, y=5",
        "id,frame,,x,y",
        ["track", "frame", "z", "x", "y"],
        ("frame=2", "id=1", "x=4", "y=5"),
        {"frame": "Bild", "id": 1, "x": 4, "y": "Nord"},
    ],
    ids=str,
)
def test_ways_to_give_columns(tmp_path, columns):
    path = written(tmp_path, "Wer Bild Hoch Ost Nord", "{i} {f} 0 {x} {y}")
    assert_clean(read_trajectories(path, columns=columns))
    assert_clean(read_trajectories(pd.read_csv(path, sep=" "), columns=columns))
    save_scenario(load_scenario(path, columns=columns), tmp_path / "saved.toml")
    assert_clean(load_scenario(tmp_path / "saved.toml").recording.trajectories)


def test_columns_that_are_not_given_come_from_the_header():
    assert_clean(read_trajectories(CLEAN.rename(columns={"track": "shirt"}), columns="id=shirt"))
    assert read_trajectories(CLEAN, columns="x=y,y=x").bounds == (340, 700, 1060, 1801)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("id=shirt", "no column 'shirt'"),
        ("frame=0", "a position from 1 to 4"),
        ("idd=2", "The roles are"),
        ("a,b,c,d", "The roles are"),
        ("x=3,y=3", "one column two roles"),
    ],
)
def test_wrong_columns(columns, message):
    with pytest.raises(InputError, match=message):
        read_trajectories(CLEAN, columns=columns)


def test_columns_are_for_recordings():
    with pytest.raises(InputError, match="recorded trajectories"):
        load_scenario("search", columns="frame,id,x,y")


def test_ignored_rows_keep_their_class(tmp_path):
    (tmp_path / "gt.txt").write_text("1,1,0,0,4,6,1,1,1\n2,1,1,0,4,6,1,1,1\n2,2,10,20,4,6,0,7,1\n")
    ignored = read_trajectories(tmp_path).ignored
    assert (ignored.frame.tolist(), ignored.position.tolist(), ignored.class_id.tolist()) == ([2], [[12, 23]], [7])


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


STEPS = np.arange(100.0)[:, None, None]
MOTIONS = {  # (frames, targets, 2)
    "balls that cross the scene in four frames": np.abs((25 * STEPS + 90 * noise(4, 2)) % 200 - 100),
    "standing still": 50 * noise(4, 2) + 0 * STEPS,
    "standing, with jitter": 50 * noise(4, 2) + noise(100, 4, 2),
    "one target that jitters": noise(100, 1, 2),
    "one target that starts late": np.maximum(STEPS - 94, 0) * 30 + noise(100, 1, 2),
    "one of many that goes far": noise(100, 30, 2).cumsum(axis=0) + 30 * STEPS * (np.arange(30) == 0)[:, None],
    "ids used again at the other end": (STEPS * (3, 0) + 30 * noise(6, 2)) % 100,
    "two frames": 50 * noise(20, 2) + noise(2, 20, 2),
    "sparse samples of a walk": noise(12, 8, 2).cumsum(axis=0) + 3 * noise(8, 2),
    "side by side": STEPS * (1, 0) + np.arange(3)[:, None] * (0, 0.6),
}


@pytest.mark.parametrize("motion", MOTIONS)
def test_unusual_motion_is_accepted(motion):
    frame, target = np.indices(MOTIONS[motion].shape[:2]).reshape(2, -1)
    table = pd.DataFrame(np.column_stack([frame, target, MOTIONS[motion].reshape(-1, 2)]))
    assert shape(read_trajectories(table)) == MOTIONS[motion].shape[1::-1]
