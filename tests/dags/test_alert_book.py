from datetime import timedelta

from crawlwall_dags.support.alert_book import Alert, AlertBook
from tests.rows import START


def alerts(*looks, failing=()):
    """For (minute, problems) pairs: what is sent at each minute. The book is stored in between."""
    saved, sent = "{}", {}
    for minute, problems in looks:
        book, now = AlertBook.model_validate_json(saved), START + timedelta(minutes=minute)
        book.note(problems, now)
        if (due := book.due(now)) and minute not in failing:
            sent[minute] = due
            book.told(now)
        saved = book.model_dump_json()
    return sent


def test_a_lasting_problem_alerts_every_six_hours_with_its_latest_words():
    looks = [(minute, {"lag": f"{minute} behind"}) for minute in range(800)]
    assert alerts(*looks) == {0: ["0 behind"], 360: ["360 behind"], 720: ["720 behind"]}


def test_a_new_problem_is_told_without_the_old_one():
    assert alerts((0, {"a": "A"}), (1, {"a": "A", "b": "B"})) == {0: ["A"], 1: ["B"]}


def test_one_that_comes_and_goes_is_told_again_only_after_half_an_hour_away():
    down = {"live": "gone"}
    assert list(alerts((0, down), (1, {}), (29, down), (30, {}), (59, down))) == [0, 59]


def test_what_no_notifier_took_is_told_later_though_it_is_over():
    sent = alerts((0, {"loss": "Lost 5"}), (60, {}), (65, {}), failing=[0])
    assert sent == {60: ["At 2026-03-02 12:00 UTC: Lost 5"]}


def test_a_flood_of_problems_makes_one_short_alert():
    [due] = alerts((0, {str(n): "x" * 10**5 for n in range(500)})).values()
    alert = Alert.of("crawlwall_ingest", due)
    assert len(alert.text) < 50_000
    assert alert.text.endswith("more, in the task's log.")


def test_log_text_cannot_add_lines_tags_mentions_or_escapes():
    text = Alert.inert("a\r\nBcc: b <!channel> <img src=x> \x1b[2J {{ x }}")
    assert text == "a Bcc: b ‹!channel› ‹img src=x› \\x1b[2J {{ x }}"
