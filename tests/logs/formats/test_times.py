import json

from crawlwall.model.lines import Reason
from tests.logs.saved import check

AT = "2024-10-27 00:30:36"  # Clocks go back in Europe half an hour later.
SPELLINGS = {
    AT: [
        *("2024-10-27T00:30:36Z", "2024-10-27 00:30:36 UTC", "2024-10-27T06:15:36+05:45"),
        *("2024-10-26T17:30:36-0700", "2024-10-27 08:30:36 +0800", "2024-10-27T02:30:36+02"),
        *("2024-10-26T21:00:36-03:30", "26/Oct/2024:17:30:36 -0700", "1729989036"),
        *(1729989036 * 1000**power for power in range(4)),
    ],
    f"{AT}.125": [
        *("2024-10-27T00:30:36.125Z", "2024-10-27T14:30:36.125000999+14:00", "1.729989036125E9"),
        *("27/Oct/2024:00:30:36.125 +0000", 1729989036.125, 1729989036125, 1729989036125000999),
        1729989036125.0,
    ],
    "2000-10-10 20:55:36": [971211336, 971211336000, "971211336.000", "9.71211336e8"],
    None: ["2024-10-27 00:30:36", "2024-02-30T00:30:36Z", "2024-10-27", "now", 20241027, 1e300, -1],
}


def test_every_spelling_gives_the_same_instant(read_cases):
    lines = [
        (
            json.dumps({"time": spelling, "ip": "::1", "uri": "/"}),
            {"time": time} if time else {"outcome": Reason.BAD_TIME},
        )
        for time, spellings in SPELLINGS.items()
        for spelling in spellings
    ]
    check(read_cases({"times": ({}, lines)})["times"], ({}, lines))
