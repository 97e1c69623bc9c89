"""Every layout, and every way of saving a table, gives the tracks that were written."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from attention_env.common.errors import InputError
from attention_env.trajectories import LAYOUTS, fit_scene, read_trajectories

ROWS = [(f, i, 1000.25 + 100 * i + 2 * f, 7.5 - f * i) for f in range(6) for i in range(3) if i <= f]
HEADER = "frame,id,x,y\n"


def lines(pattern, rows=ROWS):
    """Format each row; besides f, i, x and y, a pattern may use its number n and the corners of a 4 x 6 box."""
    return "".join(
        pattern.format(f=f, i=i, x=x, y=y, n=n, x0=x - 2, y0=y - 3, x1=x + 2, y1=y + 3, s=0.4 * f) + "\n"
        for n, (f, i, x, y) in enumerate(rows)
    )


def moments(form):
    """A frame a second, from just before midnight."""
    times = pd.date_range("2024-01-31 23:59:58", periods=6, freq="s").strftime(form)
    return "".join(f"{times[f]},{i},{x},{y}\n" for f, i, x, y in ROWS)


CLEAN = lines("{f},{i},{x},{y}")


@pytest.fixture
def read(tmp_path):
    def read(text, *args, **options):
        path = tmp_path / "tracks.txt"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_trajectories(path, *args, **options)

    return read


def assert_rows(tracks, rows=ROWS):
    np.testing.assert_allclose(np.column_stack([tracks.frame, tracks.identity, tracks.position]), rows, atol=1e-9)


@pytest.mark.parametrize(
    ("layout", "text", "has_boxes"),
    [
        ("eth-ucy", lines("{f}0.0\t{i}.0\t{x}\t{y}"), False),
        ("eth-obsmat", lines("   {f:e}   {i:e}   {x:.7e}   0.0e+00  {y:.7e}   1.0   0.0   2.0\r"), False),
        ("mot", lines("{f},{i},{x0},{y0},4,6,1,1,0.5") + "1,8,0,0,4,6,0,1,1\n1,9,0,0,4,6,1,7,1\n", True),
        ("mot", lines("{f},{i},{x0},{y0},4,6,1,{i},-1,-1") + "1,8,0,0,4,6,0,-1,-1,-1\n", True),
        ("mot", lines("{f},{i},{x0},{y0},4,6,0.{n},−1,−1,−1"), True),
        ("mot", lines("{f},{i},{x0},{y0},4,6,0.{n},-1,-1"), True),
        ("sdd", lines('{i} {x0} {y0} {x1} {y1} {f} 0 1 0 "Biker"') + '0 0 0 1 1 6 1 0 0 "Biker"\n', True),
        ("table", "frame,id,bb_left,bb_top,bb_width,bb_height,x,y\n" + lines("{f},{i},{x0},{y0},4,6,-1,-1"), True),
        ("table", "frame,id,x1,y1,x2,y2,lost\n" + lines("{f},{i},{x0},{y0},{x1},{y1},False") + "6,0,,,,,True", True),
        ("table", "frame,id,xCenter,yCenter,w,h\n" + lines("{f},{i},{x},{y},4,6"), True),
        ("table", "frame,id,x,y,w,h\n" + lines("{f},{i},{x0},{y0},4,6"), True),
    ],
    ids=range(11),
)
def test_layouts(read, layout, text, has_boxes):
    for tracks in (read(text), read(text, layout)):
        assert_rows(tracks)
        assert tracks.layout == layout
        assert tracks.bounds == (1000.25, -2.5, 1210.25, 7.5)
        assert (tracks.size == (4, 6)).all() if has_boxes else tracks.size is None


SAVED = {
    **{f"separator {mark!r}": (HEADER + CLEAN).replace(",", mark) for mark in (";", "\t", "|", "  ", ", ", " , ")},
    "decimal commas": (HEADER + CLEAN).replace(",", ";").replace(".", ","),
    "decimal commas, no header": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": HEADER + lines('{f},{i},"{x}","{y}"').replace(".", ","),
    "thousands": HEADER + lines('{f},{i},"{x:,}",{y}'),
    "German thousands": "frame;id;x;y\n" + lines("{f};{i};{x:,};{y}").translate(str.maketrans(",.", ".,")),
    "names": "Frame No.,Track ID,Pos X (m),pos_y_m\n" + CLEAN,
    "units among spaces": "frame id x [m] y [m]\n" + CLEAN.replace(",", " "),
    "byte-order mark and CRLF": "\ufeff" + (HEADER + CLEAN).replace("\n", "\r\n"),
    "title": 'Hall "B, camera 2\n# frame, id, x, y, as exported\n,,,\n' + HEADER + CLEAN,
    "title, no header": "Walkers in the hall\n\n" + CLEAN.replace(",", " "),
    "commented header": "# id frame x y\n" + lines("{i} {f} {x} {y}"),
    "blank rows and comments": HEADER + CLEAN.replace("\n", "\n\n,,,\n  \n# a, b, c, d, e\n"),
    "index column": ",frame,id,x,y\n" + lines("{n},{f},{i},{x},{y}"),
    "Windows-1252": ("frame,id,x (µm),y (µm)\n" + lines("{f},Zoë {i},{x},{y}")).encode("cp1252"),
    "UTF-16": (HEADER + CLEAN).replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "a header with spaces over rows with tabs": "# id frame x/cm y/cm z/cm\n" + lines("{i}\t{f}\t{x}\t{y}\t170"),
    "empty positions": HEADER + CLEAN + "6,0,,\n6,1,NaN,NaN\n6,2,5,NA\n",
    "empty positions, no header": "0,7,,\n" + CLEAN + "6,0,,\n",
    "index column named id": "id,frame,track_id,x,y\n" + lines("{n},{f},{i},{x},{y}"),
    "R's row names": '"frame" "id" "x" "y"\n' + lines('"{n}" {f} {i} {x} {y}'),
    "trailing separators": HEADER + lines("{f},{i},{x},{y},"),
    "text ids": HEADER + lines('{f},"Zoë, {i}",{x},{y}'),
    "text ids, no header": lines("{f} p{i} {x} {y}"),
    "a word among numbered ids": HEADER + lines("{f},{i},{x},{y}").replace(",0,", ",ball,"),
    "a row of units": HEADER + "-,-,m,m\n" + CLEAN,
    "a note of two lines": "frame,id,x,y,note\n" + lines('{f},{i},{x},{y},"one\ntwo, three"'),
    "shirt numbers": "player,frame,x,y\n" + lines("#{i},{f},{x},{y}"),
    "long ids": HEADER + "\n" + lines("{f},900719925474099300{i},{x},{y}") + "\n",
    "long ids, no header": lines("{f},900719925474099300{i},{x},{y}") + "\n",
    "unsorted": HEADER + lines("{f},{i},{x},{y}", ROWS[::-1]),
    "gaps": HEADER + lines("{f},{i},{x},{y}", [row for row in ROWS if row[0] not in (3, 4)]),
    "repeated rows": HEADER + CLEAN + CLEAN,
    "seconds": "Time (s),id,x,y\n" + lines("{s:.1f},{i},{x},{y}"),
    "seconds since 1970": "timestamp,id,x,y\n" + lines("170000000{s:.1f},{i},{x},{y}"),
    "dates": "time,id,x,y\n" + lines("2024-01-31T12:00:0{s:.1f}Z,{i},{x},{y}"),
    "clock times": "time,id,x,y\n" + lines("12:00:0{s:.1f},{i},{x},{y}"),
    "a stopwatch": "time;id;x;y\n" + lines("01:0{s:.1f};{i};{x};{y}").replace(".", ","),
    "past midnight": "time,id,x,y\n" + moments("%H:%M:%S"),
    "durations": "time,id,x,y\n" + lines("0 days 00:00:0{s:.1f},{i},{x},{y}"),
    **{
        f"dates as {form}": "time,id,x,y\n" + moments(form)
        for form in ("%d/%m/%Y %X", "%m/%d/%y %I:%M:%S %p", "%d.%m.%Y %X", "%Y/%m/%d %X.%f", "%d %b %Y %X")
    },
    "ISO dates with AM and PM": "time,id,x,y\n" + moments("%Y-%m-%d %I:%M:%S %p"),
    "day or month first, within a day": "time,id,x,y\n" + lines("01/02/2024 12:00:0{f},{i},{x},{y}"),
    "TrackMate's headings": "FRAME,TRACK_ID,POSITION_X,POSITION_Y\nFrame,Track ID,X,Y\n,,(micron),(micron)\n" + CLEAN,
    "huge frame numbers": HEADER + lines("10000000000000{f},{i},{x},{y}"),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving(read, way):
    assert_rows(read(SAVED[way]))


def timed(form, start, step, count=120):
    times = pd.date_range(f"2024-01-31 {start}", periods=count, freq=step).strftime(form)
    return "time,id,x,y\n" + "".join(f"{time},1,{frame},0\n" for frame, time in enumerate(times))


@pytest.mark.parametrize(
    ("form", "start", "step"),
    [
        ("%M:%S.%f", "10:59:55", "100ms"),
        ("%X", "23:00:30", "2min"),
        ("%H:%M", "23:00", "min"),
        ("%I:%M", "12:00", "min"),
        ("%I:%M:%S", "12:59", "s"),
        ("%I:%M %p", "23:00", "min"),
        ("%d/%m/%Y %H:%M", "23:00", "min"),
        ("%X", "00:00", "12min"),
    ],
)
def test_a_clock_that_starts_again_keeps_its_order(read, form, start, step):
    tracks = read(timed(form, start, step))
    assert tracks.frame.tolist() == tracks.position[:, 0].tolist() == list(range(120))


def test_a_long_run_over_the_hour_may_as_well_be_a_pause(read):
    with pytest.raises(InputError, match="clock started again"):
        read(timed("%M:%S", "10:40", "20s"))


@pytest.mark.parametrize("note", ["Doe, J", "1,2"])
def test_commas_in_other_columns_do_not_turn_points_into_thousands(read, note):
    assert read(f"note;frame;id;x;y\n{note};0;1;499.196;157.688\n").position.tolist() == [[499.196, 157.688]]


def test_data_frames():
    table = pd.DataFrame(ROWS, columns=["Frame", "ID", "X", "Y"])
    untouched = table.copy()
    dated = table.assign(Frame=pd.to_datetime(table["Frame"], unit="s", utc=True))
    forms = [table.set_index(["Frame", "ID"]), table.astype(str), table.convert_dtypes(), table.astype("category")]
    for form in (table, dated, pd.DataFrame(ROWS), *forms):
        assert_rows(read_trajectories(form))
    pd.testing.assert_frame_equal(table, untouched)
    with pytest.raises(InputError, match="row 2, column 'ID': an empty cell"):
        read_trajectories(table.assign(ID=table["ID"].mask(table.index == 2)))


def test_folders_and_missing_files(tmp_path):
    with pytest.raises(InputError, match=r"holds none of gt/gt\.txt"):
        read_trajectories(tmp_path)
    with pytest.raises(InputError, match="Cannot read"):
        read_trajectories(tmp_path / "absent.txt")
    (tmp_path / "gt").mkdir()
    (tmp_path / "gt" / "gt.txt").write_text(lines("{f},{i},{x0},{y0},4,6,1,1,1"))
    assert_rows(read_trajectories(str(tmp_path)))


def test_an_unclear_layout_can_be_forced(read):
    text = lines("{f},{i},{x0},{y0},4,6")
    with pytest.raises(InputError, match="6 columns and no header"):
        read(text)
    assert_rows(read(text, "mot"))
    assert_rows(read("a,b,c,d\n" + CLEAN, "eth-ucy"))
    with pytest.raises(InputError, match="Unknown trajectory layout"):
        read(text, "waymo")


REFUSED = {
    "line 4, column 'frame': an empty cell": HEADER + "0,1,1,1\n\n,1,1,1\n",
    "line 3, column 'y': 'inf'": HEADER + "0,1,1,1\n1,1,1,inf\n",
    "line 4, column 'x': 'far'": "Title\n" + HEADER + "0,1,1,1\n1,1,far,1\n",
    "line 2, column 'id': an empty cell": HEADER + "0,,1,1\n",
    "line 1, column 3: 'oops'": "0 1 oops nan\n1 1 2 2\n",
    "line 1, column 2: an empty cell": "0,,,1\n1,1,2,2\n",
    "line 1, column 2: 'nan'": "0 nan nan nan\n1 1 2 2\n",
    "line 2, column 'frame': an empty cell": "name,frame,x,y\nann,,2,\nann,1,1,1\n",
    "line 3.*the day or the month first": "time,id,x,y\n01/02/2024 23:59:59,1,1,1\n02/02/2024 00:00:00,1,1,1\n",
    "line 2.*noon' is not a time": "time,id,x,y\n31/01/2024 12:00 noon,1,1,1\n",
    "line 3, column 'speed'.*needs 5 values": "frame id x y speed\n0 1 1 1 1\n1 1 1 1\n",
    "line 2 and line 4: duplicate rows put id '1'": HEADER + "0,1,1,1\n1,1,1,1\n0,1.0,2,2\n",
    "'1,234' has a comma that may mark": HEADER + '0,1,"1,234",5\n',
    "'2.5' is among numbers": "frame;id;x;y\n0;1;1,5;1\n1;1;2.5;1\n",
    "line 2.*beyond the table's 4 columns": HEADER + "0,1,1,5,2,5\n",
    "in line 303": "Title\n" + HEADER + "0,1,1,1\n" * 300 + "0,1,1,5,2,5\n",
    "no known column for x and y": "id,frame,east,north\n" + CLEAN,
    "both 'x' and 'X'": "frame,id,x,y,X\n0,1,1,1,2\n",
    "may be a row or a header": "0,1,2,3\n" + CLEAN,
    "line 3, column 'frame': '#DIV/0!'": HEADER + "0,1,1,1\n#DIV/0!,1,1,1\n",
    "'#REF!' is not an id": HEADER + "0,a,1,1\n1,#REF!,1,1\n",
    "'about 1' stands alone": HEADER + "0,1,1,1\n1,about 1,1,1\n",
    "line 3, column 'flag': an empty cell": "frame,id,x,y,w,h,flag\n0,1,1,1,1,1,1\n1,1,1,1,1,1,\n",
    "5 columns and no header": "frame id x y walking speed\n0 1 1 1 1\n",
    "line 2, column 'note'.*Close its quote": 'frame,id,x,y,note\n0,1,1,1,"a\n1,1,2,2,b\n2,1,3,3,"c\n',
    "belong to no track": "1,-1,0,0,4,6,0.9,-1,-1,-1\n",
    "negative size": "1,1,0,0,-4,6,1,1,1\n",
    "no row with a target": '0 0 0 1 1 6 1 0 0 "Biker"\n',
    "no rows": HEADER,
    "holds no rows of numbers": "",
    "'95.0' is no latitude": "time,id,lat,lon\n0,1,95.0,5\n",
    "is damaged": HEADER + "0,1,1\x005,1\n",
    "limit is 100,000,000": HEADER + "0,1,1,1\n1,1,1,1\n1e15,2,1,1\n",
    "1,025 targets at once": HEADER + "".join(f"0,{i},{i},1\n1,{i},{i},1\n" for i in range(1025)),
    "columns; the limit": HEADER + "0," * 2000,
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_file_and_the_cause(read, message):
    with pytest.raises(InputError, match=rf"tracks\.txt.*{message}"):
        read(REFUSED[message])


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(500_000_001)
    with pytest.raises(InputError, match="bytes; the limit"):
        read_trajectories(tmp_path / "huge.txt")


ODD = ["", " ", "nan", "inf", "1e308", "1e-320", "1e18", "-1", "1,5", '"', "#", "x", "True", "9" * 400, "1:00:00"]
CELLS = st.integers(0, 5).map(str) | st.floats(-50, 50).map(str)
SEEDED = settings(
    max_examples=150, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


@st.composite
def damaged_files(draw):
    text = draw(
        st.sampled_from(
            [*(text for text in SAVED.values() if isinstance(text, str)), lines("{f},{i},{x0},{y0},4,6,1,1,1")]
        )
    )
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(st.sampled_from(ODD) | st.text(max_size=3)) + text[at + draw(st.integers(0, 8)) :]
    return text


@st.composite
def random_tables(draw):
    width = draw(st.sampled_from([4, 4, 8, 9, 10]))
    cells = draw(st.sampled_from([CELLS, CELLS | st.sampled_from(ODD)]))
    rows = draw(st.lists(st.lists(cells, min_size=width, max_size=width), max_size=12))
    text = draw(st.sampled_from(["", HEADER])) + "\n".join(map(",".join, rows))
    return text.replace(",", draw(st.sampled_from(",; ")))


@pytest.mark.filterwarnings("error")
@SEEDED
@given(st.binary() | damaged_files() | random_tables(), st.none() | st.sampled_from(LAYOUTS), st.booleans())
def test_any_input_gives_sound_tracks_or_our_error(read, text, layout, fill_gaps):
    try:
        tracks = read(text, layout, fill_gaps=fill_gaps)
    except InputError:
        return
    assert tracks.frame[0] == 0
    assert (np.diff(tracks.frame * len(tracks.names) + tracks.identity) > 0).all()
    if fill_gaps:
        assert all((np.diff(tracks.frame[tracks.identity == i]) == 1).all() for i in range(len(tracks.names)))
    fit = fit_scene(tracks)
    scene = (tracks.position - fit.origin) * fit.scale
    assert ((scene >= 0) & (scene <= (fit.width, fit.height))).all()
    assert all(0 < value < np.inf for value in (fit.radius, fit.speed, fit.process_noise))
