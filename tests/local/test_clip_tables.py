"""Tables of clips as people save them."""

import pytest
from clip_table import read_clip_table
from conftest import refusal
from helpers import script

from diarkit import DiarkitError

pytestmark = pytest.mark.usefixtures("in_scratch")


@pytest.mark.parametrize(
    "text",
    [
        'speaker,file,start_time,end_time\n"Lee, A","a, b.wav",1,3\n',
        'speaker\tfile\tstart\tduration\tsentence\n"Lee, A"\t"a, b.wav"\t1\t2\t"Oh, she said\n',
    ],
)
def test_clip_tables_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "a, b.wav").touch()
    (tmp_path / "table").write_text(text)
    assert list(read_clip_table(tmp_path / "table", tmp_path)) == [("Lee, A", tmp_path / "a, b.wav", 1, 3)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("speaker,file\nann,a.wav\nbo,a.wav\n", "listed twice"),
        ("speaker,file,start,bis\nann,a.wav,1,2\n", "needs an `end`"),
        ('speaker,file,notes\nann,a.wav,"loud\nbo,a.wav,\n', "quotation mark"),
        ("speaker,file\nann,b.wav\n", "table:2: b.wav does not exist"),
    ],
)
def test_ambiguous_clip_tables_are_refused(tmp_path, text, cause):
    (tmp_path / "a.wav").touch()
    (tmp_path / "table").write_text(text)
    assert cause in refusal("local/prepare_clips.py", "table", "data", run=script)


def clip_spans(folder, header, *rows, delimiter=",", encoding="utf-8"):
    (folder / "a.wav").touch()
    lines = [f"speaker|file|{header}", *(f"ann|a.wav|{row}" for row in rows)]
    (folder / "table").write_text("\n".join(lines).replace("|", delimiter), encoding)
    return [clip[2:] for clip in read_clip_table(folder / "table", folder)]


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("begin|end", "1.5|4", {}),
        ("Begin Time (s)|stopTime", "1.5|4", {}),
        ("starttime|ENDTIME", "1.5|4", {}),
        ("start_ms|duration[ms]", "1500|2500", {}),
        ("start|end", '"1,5"|4', {}),
        ("start|end", "1,5|4", {"delimiter": ";"}),
        ("start|end", "1,500|4,000", {"delimiter": ";"}),
        ("start|end", "1.5|4", {"encoding": "utf-16"}),
    ],
)
def test_clip_times_however_they_are_headed_and_spelt(tmp_path, caplog, header, row, options):
    assert clip_spans(tmp_path, header, row, **options) == [(1.5, 4)]
    assert not caplog.text


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("anfang|end", "1|4", "needs a `start`"),
        ("offset|duration", "1.5|2.5", "`offset` is not read"),
        ("onset|offset", "1.5|4", "needs an `end`"),
        ("start_sample|end_sample", "8000|16000", "`start_sample` is not read"),
        ("start_iso|end", "PT1S|4", "`start_iso` is not read"),
        ("start|end", "|4", "an end but no start"),
        ("start|begin|end", "1|2|4", "mean the same"),
        ("start|end", "1,5|3,5", "more cells than the header"),
    ],
)
def test_unclear_clip_times_are_refused(tmp_path, header, row, cause):
    with pytest.raises(DiarkitError, match=cause):
        clip_spans(tmp_path, header, row)


@pytest.mark.parametrize(
    ("start", "end", "delimiter"), [(987, "1,234", "\t"), (987, "1.234", ";"), ("0,5", "1.234", ";")]
)
def test_a_time_that_may_have_a_thousands_separator_is_refused(tmp_path, start, end, delimiter):
    with pytest.raises(DiarkitError, match=f"table:2: '{end}' is ambiguous"):
        clip_spans(tmp_path, "start|end", f"{start}|{end}", delimiter=delimiter)


def test_a_table_without_times_says_what_is_not_read_and_lists_a_file_once(tmp_path, caplog):
    assert clip_spans(tmp_path, "duration|position", "2.5|0") == [(0, None)]
    assert "whole files, whatever duration, position" in caplog.text
    with pytest.raises(DiarkitError, match=r"table:3: a\.wav is listed twice"):
        clip_spans(tmp_path, "von|bis", "eins|zwei", "drei|vier")
