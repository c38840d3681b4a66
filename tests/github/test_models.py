from bot.github.models import Issue, Label


def test_a_label_matches_whatever_its_case_and_however_its_accents_were_saved():
    issue = Issue(number=1, title="", labels=(Label(name="R\u00e9gression"),))
    assert issue.has_label("re\u0301gression")
    assert not issue.has_label("regression")
