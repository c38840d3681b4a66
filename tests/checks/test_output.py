import pytest

from bot.checks.complaints import complaints


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("src/a b.x:7:80: E501 line too long", "E501 line too long"),
        ("./src/a b.x:7: error: Bad  [arg-type]\nsrc/a b.x:7: note: See", "error: Bad [arg-type]"),
        ("/r/src/a b.x\n  /r/src/a b.x:7:2 - error: Bad", "error: Bad"),
        ("src/a b.x(7,1): error TS2322: Bad.", "error TS2322: Bad."),
        (
            "\n/r/src/a b.x\n  7:5  error  Bad  no-undef\n  0:0  warning  Ignored",
            "error Bad no-undef",
        ),
        ("::error title=lint/x,file=src/a b.x,line=7,endLine=7,col=1::50%25 bad", "50% bad"),
        ("F401 Unused\n --> src/a b.x:7:8\n  |", "F401 Unused"),
        ("# example.org/a\nvet: src/a b.x:7:2: undefined: y", "undefined: y"),
        ("\x1b[1msrc/a b.x\x1b[0m:7:1: Bad\n/usr/lib/other.x:1:1: Not ours", "Bad"),
    ],
)
def test_each_tools_way_of_naming_a_line_is_read(output, message):
    found = complaints(output, "/r", {"src/a b.x"})
    assert [(c.path, c.line, c.message) for c in found] == [("src/a b.x", 7, message)]
