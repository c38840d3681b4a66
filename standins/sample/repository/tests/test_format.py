from stopwatch import format_duration


def test_zero():
    assert format_duration(0) == "0s"


def test_all_units():
    assert format_duration(3725) == "1h 2m 5s"


def test_empty_units_are_left_out():
    assert format_duration(3605) == "1h 5s"


def test_fractions_are_rounded():
    assert format_duration(61.7) == "1m 2s"
