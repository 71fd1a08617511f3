"""Files of channels, as people and spreadsheets save them."""

import pytest

from fosphorpy import FosphorWidget, InputError
from fosphorpy.core.channels import read_channels

WANTED = ((433.05e6, 433.075e6, "Küche, Süd"), (434e6, 434.79e6, "007"))
FORMS = {
    "clean": 'name,low,high\n"Küche, Süd",433050000,433075000\n007,434000000,434790000\n',
    "no header": '"Küche, Süd",433.05M,433.075 MHz\r\n007,434e6,434790k',
    "name last": '433.05M,433.075M,"Küche, Süd"\n434M,434.79M,007\n',
    "german": "Bandplan 2026;;\n;;\nName;Start (MHz);Stop (MHz)\nKüche, Süd;433,050;433,075\n;;\n007;434;434,790\n;;\n",
    "sep line": "sep=;\nNAME;LOW;HIGH\nKüche,\xa0Süd;433.050.000;433.075.000\n007;434.000.000;434.790.000\n",
    "quoted commas": 'Name,Start [kHz],Stop [kHz]\n"Küche, Süd","433,050.0","433,075.0"\n007,434000,"434,790.00"\n',
    "tabs, other order": "High_Hz\tNotes\tLabel\tLow_Hz\n433075000\tx\tKüche, Süd\t433050000\n"
    "4.3479E+08\t\t007\t4.34E+08\n",
    "pandas": ',name,low,high\n0,"Küche, Süd",433050000.0,433075000.0\n1,007,434000000.0,434790000.0\n',
    "units below": 'Channel,From,To\n,MHz,MHz\n"Küche, Süd",433.05,433.075\n007,434,434.79\n',
    "centre and width": 'Channel,Center (MHz),Bandwidth (kHz)\n"Küche, Süd",433.0625,25\n007,434.395,790\n',
    "commented header": '# name, low MHz, high MHz\n"Küche, Süd",433.05,433.075\n# more\n007,434,434.79\n',
    "moved right": ',,\n,name,low,high\n,"Küche, Süd",433.05M,433.075M,\n,007,434M,434.79M,\n',
    "spaces": 'name low high\n"Küche, Süd"  433.05M  433.075M\n007 434M 434.79M\n',
    "camel case": 'name,lowMHz,highMhz\n"Küche, Süd",433.05,433.075\n007,434,434.79\n',
    "unit column": 'name,low,high,unit\n"Küche, Süd",433.05,433.075,MHz\n007,434000,434790,kHz\n',
    "other ranges": 'name,cf,bw,min level,max level\n"Küche, Süd",433.0625M,25k,-90,-40\n007,434.395M,790k,-90,-40\n',
    "ditto marks": 'name;low;high;note\nKüche, Süd;433,05M;433,075M;"\n007;434M;434,79M;"\n',
    "markdown": "| name | low | high |\n|---|---|---|\n| Küche, Süd | 433.05M | 433.075M |\n| 007 | 434M | 434.79M |\n",
}


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "c.csv").write_bytes(text.encode(encoding))
    return read_channels(tmp_path / "c.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(tmp_path, caplog, form, encoding):
    assert read(tmp_path, FORMS[form], encoding) == WANTED
    assert not caplog.text


@pytest.mark.parametrize(
    "name", ["=SUM(A1)", "1e3", "NA", "#1", "#N/A", "'tis", "low", "a;b|c", '5" dish', "two\nlines", "1 MHz"]
)
@pytest.mark.parametrize("header", ["", "name,low,high\n"])
def test_a_name_stays_as_it_was_typed(tmp_path, name, header):
    cell = f'"{name}"' if "\n" in name else name
    assert read(tmp_path, f"{header}{cell},1M,2M\n") == ((1e6, 2e6, name),)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "needs from 1 to 1000 lines"),
        ("name,low,high\n", "needs from 1 to 1000 lines"),
        ("a,1M,2M\n" * 1001, "needs from 1 to 1000 lines"),
        ("a,1M\nb,3M,4M\n", "line 1: has 2 values"),
        ("a,1M,#REF!\nb,3M,4M\n", "line 1: cannot read '#REF!'"),
        ("name,low,high\na,x,y\nb,3M,4M\n", "line 2: cannot read 'x'"),
        ("a,1M,2M\nb,4M,3M\n", "line 2: a channel must run from low to high"),
        ("a,433,05,433,08\n", "line 1: has 5 values"),
        ("name;low kHz;high kHz\na;1,200;1,300\n", "line 2: '1,200' could have decimals or thousands"),
        ("a,#REF!,#REF!\nb,3M,4M\n", "line 1: cannot read '#REF!'"),
        ("name,offset,bandwidth\na,0,25k\n", "line 1: cannot tell which column is which"),
        ("name,Frequency (MHz),Bandwidth\na,100.2,0.025\n", "line 1: 'Bandwidth' needs a unit too"),
        ("name,low,high,low\na,1,2,3\n", "line 1: has several low columns"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_names_the_line_and_the_cause(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read(tmp_path, text)


def test_a_header_in_other_words_goes_by_its_order_and_says_so(tmp_path, caplog):
    assert read(tmp_path, "Kanal;Von (MHz);Bis (MHz)\na;1,5;2\n") == ((1.5e6, 2e6, "a"),)
    assert "line 1: is taken for a header" in caplog.text


def test_what_may_be_lost_is_said(tmp_path, caplog):
    assert len(read(tmp_path, "Küche,1M,2M\n#old,3M,4M\n", "cp1252")) == 1
    assert "left out: line 2" in caplog.text
    assert "save it as CSV UTF-8" in caplog.text


def test_the_keyword_takes_a_path_and_still_its_tuples(tmp_path):
    read(tmp_path, FORMS["german"])
    with FosphorWidget(channels=tmp_path / "c.csv", device="fftw") as widget:
        assert widget.options["channels"] == WANTED
        widget.configure(channels=[(1, 2), (3, 4, "x")])
        with pytest.raises(InputError, match="No such file"):
            widget.configure(channels=str(tmp_path / "none.csv"))
        assert widget.options["channels"] == ((1, 2, ""), (3, 4, "x"))
