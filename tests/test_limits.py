import re
from pathlib import Path

import pytest

from bot import limits
from bot.agent import conversation, review
from bot.agent.tools import shell, toolbox
from bot.cli import issue
from bot.domain import pictures
from bot.git import entries
from bot.github.api import checks
from bot.github.reading import linked, uploads
from bot.report.markdown import LIMIT
from bot.web import webhook
from sandbox import protocol

UNITS = {"": 1, "s": 1, "MB": 10**6, "GB": 10**9, "MiB": 2**20}
IN_THE_CODE = {
    "Characters in an issue and its comments together": limits.LONGEST_TASK,
    "Comments on an issue": limits.MOST_COMMENTS,
    "A file given to `--issue`": issue.LARGEST_FILE,
    "A repository with its history, by GitHub's figure": limits.LARGEST_REPOSITORY,
    "Files in the commit to work on": limits.MOST_FILES,
    "Those files together, apart from LFS and submodules": limits.LARGEST_TREE,
    "Characters in a description or comment; the middle of a longer log is left out": LIMIT,
    "A change": entries.CHANGE_BYTES,
    "A webhook delivery": webhook.LARGEST_BODY,
    "Bytes kept of a command's output": protocol.KEEP_BYTES,
    "Characters of that output shown to the model": shell.LONGEST_OUTPUT,
    "Characters in any tool's answer": toolbox.LONGEST_ANSWER,
    "Characters of the diff given to the second review": review.LONGEST_DIFF,
    "Characters of a failed CI job's log": checks.LONGEST_LOG,
}
FOR_THE_MODEL = {
    "Attached files, counting the images of linked posts": limits.MOST_ATTACHMENTS,
    "One file": limits.LARGEST_ATTACHMENT,
    "Files and CI logs together": limits.LARGEST_ATTACHMENTS,
    "Time to download files and images": uploads.DOWNLOAD_SECONDS,
    "Images in one post": uploads.MOST_IMAGES,
    "Images fetched for an issue": uploads.MOST_FETCHED,
    "Images in one conversation": conversation.MOST_IMAGES,
    "An image's file": uploads.LARGEST_IMAGE,
    "An image's pixels": pictures.MOST_PIXELS,
    "Pixels on an image's longer side": pictures.LONGEST_SIDE,
    "An image as it is sent, shrunk to fit": pictures.LARGEST_SENT,
    "Links followed": linked.MOST_LINKS,
    "Characters of a linked post, cut to fit": linked.LONGEST_POST,
    "Characters of all linked posts": linked.LONGEST_TEXT,
}


@pytest.mark.parametrize(
    ("page", "in_the_code"), [("limits", IN_THE_CODE), ("context", FOR_THE_MODEL)]
)
def test_the_manual_states_the_limits_that_the_code_has(page, in_the_code):
    manual = (Path(__file__).parents[1] / f"docs/{page}.md").read_text()
    rows = re.findall(r"^\| (.+?) \| ([\d,]+) ?(\w*) \|", manual, re.MULTILINE)

    assert {what: int(n.replace(",", "")) * UNITS[unit] for what, n, unit in rows} == in_the_code


@pytest.mark.parametrize(
    ("check", "most", "words"),
    [
        (limits.check_comments, limits.MOST_COMMENTS, "501 comments; the limit is 500"),
        (lambda n: limits.check_text(["é", "x" * (n - 1)]), limits.LONGEST_TASK, "400,001 char"),
        (limits.check_repository, limits.LARGEST_REPOSITORY, "10.1 GB .* limit is 10 GB"),
        (lambda n: limits.check_tree([0] * n), limits.MOST_FILES, "500,001 files"),
        (lambda n: limits.check_tree([1, n - 1]), limits.LARGEST_TREE, "4.1 GB; the limit is 4 GB"),
    ],
)
def test_the_limit_itself_is_allowed_and_one_more_is_not(check, most, words):
    check(most)
    with pytest.raises(limits.TooLarge, match=words):
        check(most + 1)
