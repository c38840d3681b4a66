from bot.report.github.additions import additions

OURS = "Fixes #1.\n\n### ✅ Proved\n\n- [ ] A step\n\n```\nlog\n```\n\n1 s"


def test_what_a_person_put_inside_around_or_instead_is_kept_through_every_rewrite():
    edited = OURS.replace("[ ]", "[x]").replace("Proved\n", "Proved\n\nI checked too.\n")
    body = f"On top.\n\n{edited}\n\nBelow.".replace("\n", "\r\n")

    once = additions(body, [OURS]).around("Second.")
    twice = additions(once, [OURS, "Second."]).around("Third.")

    assert twice == "On top.\n\nThird.\n\nI checked too.\n\nBelow."
    assert additions("All mine.", [OURS]).around("Second.") == "All mine.\n\nSecond."


def test_an_edit_of_ours_that_never_arrived_is_not_taken_for_a_persons():
    assert additions(OURS, [OURS, "Never sent."]).around("Third.") == "Third."
