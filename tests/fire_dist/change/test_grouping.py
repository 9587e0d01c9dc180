import pytest

from fire_dist.change.grouping import Every, keys_of
from fire_dist.errors import UserError


def periods(values, every=None):
    keys, _ = keys_of(values, every and Every.parse(every))
    return [key and key.name for key in keys]


@pytest.mark.parametrize(
    "dates",
    [
        ["1999-03-04", "2001-11-25"],
        ["1999-03-04T10:00:00Z", "2001-11-25 23:59:59+01:00"],
        ["4/3/1999", "25/11/2001"],
        ["3/4/99", "11/25/01"],
        ["04.03.1999", "05.11.2001"],
        ["1999/3/4", "2001年11月25日"],
        ["March 4th, 1999", "25 NOV 2001"],
        ["4-Mar-99", "Sun, 25 Nov 2001 10:00:00 GMT"],
        ["19990304", "20011125"],
        ["920541600", "1006682400000"],
        ["March 1999", " 2001-11 "],
        ["03/1999", "11/2001"],
        ["Mar-99", "Nov-01"],
    ],
)
def test_dates_are_read_as_people_write_them(dates):
    assert periods([*dates, "", "unknown", "0000-00-00"], "month") == [
        "1999-03",
        "2001-11",
        *3 * [None],
    ]
    assert periods(dates, "10") == periods(dates, "decades") == ["1990–1999", "2000–2009"]
    assert periods(dates) == ["1999", "2001"]


@pytest.mark.parametrize(
    ("values", "every", "expected"),
    [
        (
            ["1946", "1950.0", "1960s", "c. 1975", "4. März 1981"],
            "10",
            [f"19{n}0–19{n}9" for n in "45678"],
        ),
        (["-44", "14"], "100", ["-100–-1", "0–99"]),
        (["0.3", "0,35", "0.4"], "0.1", ["0.3", "0.3", "0.4"]),
        (["2001-Q1", "Q3 2001"], "quarter", ["2001-01–2001-03", "2001-07–2001-09"]),
        (["2024-01-07", "2024-01-08"], "week", ["2024-01-01–2024-01-07", "2024-01-08–2024-01-14"]),
        (["2024-01-07", "2024-03-08"], None, ["2024-01", "2024-03"]),
        (["3/4/1999", "5/6/2001"], None, ["1999", "2001"]),
        (["2001/02", "2002/03"], None, ["2001", "2002"]),
        (["1990-1999", "2000–2009"], None, ["1990", "2000"]),
        (["03.2001", "12.2005"], None, ["2001", "2005"]),
        (["200103", "199912"], "year", ["2001", "1999"]),
        (["920541600", "0"], "month", ["1999-03", None]),
        (["1995.5", "1996"], "10", ["1990", "1990"]),
        (["50", "150"], "century", ["0–99", "100–199"]),
        (["9999-12-31"], "week", ["9999-12-27–9999-12-31"]),
        ([*(f"199{n}-02-01" for n in range(5)), "1990-02-30"], None, [f"199{n}" for n in "012340"]),
        (["1", "2", "control"], None, ["1", "2", "control"]),
        (["NAT", "LIB", "NaT"], None, ["NAT", "LIB", None]),
        (["1990-91", "1991/92"], "1", ["1990", "1991"]),
    ],
)
def test_periods_have_the_length_that_is_asked_for(values, every, expected):
    assert periods(values, every) == expected


def test_numbers_have_their_order_and_names_have_none():
    (ten, nine), is_ordered = keys_of(["10", "9"], None)
    assert is_ordered and nine.order < ten.order
    keys, is_ordered = keys_of(["Labour", " labour ", "May", "NA", "Team 2000"], None)
    assert not is_ordered
    assert [key.order for key in keys] == ["labour", "labour", "may", "na", "team 2000"]


@pytest.mark.parametrize(
    ("values", "every", "message"),
    [
        (["3/4/1999", "5/6/2001"], "month", "month of '3/4/1999' is unclear"),
        (["25/11/2001", "11/25/2001"], "year", "25/11/2001 has the day first"),
        (["1999", "2001"], "month", "is unclear"),
        (["1999", "week 7"], "10", "'week 7' is neither"),
        (["red", "blue"], "10", "needs numbers or dates"),
        (["1999"], "0", "takes a length"),
        (["1999"], "fortnight", "takes a length"),
    ],
)
def test_a_doubt_is_named(values, every, message):
    with pytest.raises(UserError, match=message):
        periods(values, every)
