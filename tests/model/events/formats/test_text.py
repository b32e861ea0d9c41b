import gzip

import pytest

from tectum.errors import TectumError
from tectum.events.recording import open_recording
from tectum.files.tables import numeric

EXPECTED = [(1500, 10, 20, 1), (2500, 3, 4, 0), (45_000, 149, 170, 1)]
ROWS = "1500,10,20,1\n2500,3,4,0\n45000,149,170,1\n"
CLEAN = "t,x,y,p\n" + ROWS
SECONDS = "0.0015 10 20 1\n0.0025 3 4 0\n0.044999998062849045 149 170 1\n"
FORMS = {
    "clean": CLEAN,
    "no header": ROWS,
    "seconds, rounded": SECONDS,
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark, no header": "\ufeff" + ROWS,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "aligned": "  " + CLEAN.replace(",", "    ").replace("\n", " \n  "),
    "decimal commas": SECONDS.replace(" ", ";").replace(".", ","),
    "decimal commas and spaces": SECONDS.replace(".", ","),
    "quoted": '"' + CLEAN.rstrip().replace(",", '","').replace("\n", '"\n"') + '"',
    "trailing separators": CLEAN.replace("\n", ",\n") + ",,,,\n",
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "comments": "# by hand\n" + CLEAN.replace("\n", " # 1, 2\n").replace("p # 1, 2", "p\n% more"),
    "title": "Run 3 of 12, 2024\n\nsep=,\n" + CLEAN,
    "title with the names": "Events by t x y and p\n" + CLEAN,
    "title, no header": "My events\n" + ROWS,
    "prose, no header": "Columns: t x y p\n" + SECONDS,
    "unknown names": "when,column,row,sign\n" + ROWS,
    "other names": "Timestamp,X,Y,Polarity\n" + ROWS,
    "other order": "p,y,ts,x\n1,20,1500,10\n0,4,2500,3\n1,170,45000,149\n",
    "names in a comment": "# x, y, t, p\n10 20 1500 1\n3 4 2500 0\n149 170 45000 1\n",
    "unit in the name": "t [ms] x y p\n1.5 10 20 1\n2.5 3 4 0\n45 149 170 1\n",
    "row of units": "t,x,y,p\nms,px,px,\n1.5,10,20,1\n2.5,3,4,0\n45,149,170,1\n",
    "nanoseconds": "t_ns,x,y,p\n1499600,10,20,1\n2500400,3,4,0\n45000000,149,170,1\n",
    "index and notes": ",t,x,y,p,note\n0,1500,10,20,1,a\n1,2500,3,4,0,#2\n2,45000,149,170,1,\n",
    "polarity of -1": CLEAN.replace(",0\n", ",-1\n"),
    "polarity in words": CLEAN.replace(",0\n", ",False\n").replace(",1\n", ",True\n"),
    "header twice": CLEAN.replace("2500", "t,x,y,p\n2500"),
    "markdown": "|t|x|y|p|\n|-|-|-|-|\n|1500|10|20|1|\n|2500|3|4|0|\n|45000|149|170|1|\n",
}


@pytest.fixture
def opened(tmp_path):
    def write_and_open(text, **options):
        (tmp_path / "events.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return open_recording(tmp_path / "events.csv", **options)

    return write_and_open


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("block", [1, 20, 1 << 20])
def test_every_form_reads_as_the_clean_one(opened, monkeypatch, capsys, form, block):
    monkeypatch.setattr(numeric, "BLOCK_CHARACTERS", block)
    assert opened(FORMS[form]).read().tolist() == EXPECTED
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,x,y,p\n\n# note\n1,2,3,1\n2,2,3,2\n", "line 5: p is 2"),
        (CLEAN + "50000,1.5,3,1\n", "line 5: x is 1.5"),
        (CLEAN + "50000,1,3\n60000,1,1,1\n", "line 5: p is empty"),
        (CLEAN + "50000,1,3,1,7\n", "line 5: 5 values"),
        (CLEAN + "nan,1,3,1\n", "line 5: t is 'nan'"),
        (CLEAN + "#DIV/0!,1,3,1\n", "line 5: t is '#DIV/0!'"),
        (CLEAN + "1e30,1,3,1\n", "--time-unit"),
        (CLEAN + "50000,true,3,1\n", "line 5: x is 'true'"),
        (CLEAN + "50000,0x10,3,1\n", "line 5: x is '0x10'"),
        ("t,x,y,p\n1,a,b,1\n" + ROWS, "line 2: x is 'a'"),
        ("oops,1,2,1\n" + ROWS, "line 1: t is 'oops'"),
        ("t,x,y,p\n", "only a header"),
        ("Nothing but words\n", "holds no events"),
        ("t,x,y\n1,2,3\n", "no single one is p"),
        ("x,y,when,sign\n1,2,3,1\n", "--columns"),
        ("1 2 3 1 9\n", "--columns"),
        ("92 31 0 1\n105 59 36 0\n53 37 41 1\n101 59 261 0\n", "--columns xytp"),
        ("10 20 1500000 1\n11 20 1500001 1\n12 20 1500002 1\n", "--columns xytp"),
        ("1500.0 1 2 1\n2500.0 1 2 1\n", "--time-unit"),
        ("1589163147368868000 1 2 1\n", "--time-unit"),
        ('t,x,y,p\n"1,500",1,2,1\n', "decimals or thousands"),
        ("t;x;y;p\n1.500;1;2;1\n", "decimals or thousands"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("1 " * 40_000, "a line has over"),
    ],
    ids=lambda value: value[-20:],
)
def test_fault_is_named_with_its_place_or_its_option(opened, text, message):
    with pytest.raises(TectumError, match=message):
        opened(text).read()


def test_late_decimal_time_among_microseconds_is_refused(opened):
    with pytest.raises(TectumError, match=r"line 5001: t is 0\.5"):
        opened("0 1 2 1\n" * 5000 + "0.5 1 2 1\n").read()


def test_options_settle_what_the_file_leaves_open(opened):
    events = opened("7 10 20 1.5 1\n", columns="_xytp", time_unit="ms").read()
    assert events.tolist() == [(1500, 10, 20, 1)]


def test_header_overrules_options_and_says_so(opened, capsys):
    assert opened("t_us,x,y,p\n" + ROWS, columns="xytp", time_unit="s").read().tolist() == EXPECTED
    said = capsys.readouterr().err
    assert "--columns is not used" in said and "--time-unit is not used" in said


@pytest.mark.parametrize("top", ["240 180\n", "%geometry:240,180\n", "t,x@240,y@180,on\n"])
def test_stated_sensor(opened, top):
    recording = opened(top + ROWS)
    assert (recording.sensor, recording.read().tolist()) == ((240, 180), EXPECTED)


def test_gzipped_table(tmp_path):
    path, content = tmp_path / "a.CSV.gz", gzip.compress(CLEAN.encode())
    path.write_bytes(content)
    assert open_recording(path).read().tolist() == EXPECTED
    for damaged in (content[:-9], content[:12] + bytes(9) + content[21:], CLEAN.encode()):
        path.write_bytes(damaged)
        with pytest.raises(TectumError, match="can't be unpacked"):
            open_recording(path).read()


def test_row_cut_inside_its_time_is_left_out(opened, capsys):
    assert len(opened("x,y,p,t\n1,2,1,1500\n1,2,1,1600").read()) == 2
    assert len(opened("x,y,p,t\n1,2,1,1500\n1,2,1,16").read()) == 1
    assert "cut short" in capsys.readouterr().err


def test_large_whole_times_stay_exact(opened):
    assert opened(f"{2**53 + 1} 1 2 1\n").read()["t_us"].tolist() == [2**53 + 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("t [µs],x,y,p\n10,1,2,1\n".encode("cp1252"), "not UTF-8"),
        ("t,x,y,p\nµs,px,px,\n10,1,2,1\n".encode("mac_roman"), "not UTF-8"),
        (b"t [?s],x,y,p\n10,1,2,1\n", "no unit"),
        (b"t (min),x,y,p\n10,1,2,1\n", "no unit"),
        (b"t_us,x,y,p\n1.58916E+15,1,2,1\n", "line 2: t = 1.58916E[+]15 has been rounded"),
        (b"t_us;x;y;p\n5;1;2;1\n1,58916E+15;1;2;1\n", "line 3: .* has been rounded"),
    ],
)
def test_a_time_that_a_spreadsheet_has_spoilt_is_refused(tmp_path, content, message):
    (tmp_path / "events.csv").write_bytes(content)
    with pytest.raises(TectumError, match=message):
        open_recording(tmp_path / "events.csv").read()
