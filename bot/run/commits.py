"""Two commits from a run's work, built on the host without checking anything out."""

from datetime import datetime

from bot.domain import Commits, Outcome
from bot.workspace import Identity, Mirror


async def with_commits(
    outcome: Outcome, mirror: Mirror, messages: tuple[str, str], author: Identity, when: datetime
) -> tuple[Outcome, Commits]:
    """The same arguments give the same commits, so a publication can be begun again."""
    work = outcome.work
    assert work, "only an outcome that has work is offered as a pull request"
    test_message, fix_message = messages
    test = head = work.base
    if work.test:
        tree = await mirror.with_patch(work.base, work.test)
        message = fix_message if work.test == work.whole else test_message
        test = head = await mirror.commit(tree, work.base, message, author, when)
    if work.whole != work.test:
        tree = await mirror.with_patch(work.base, work.whole)
        head = await mirror.commit(tree, test, fix_message, author, when)
    commits = Commits(base=work.base, test=test, head=head)
    return outcome.model_copy(update={"commits": commits}), commits
