"""The JSON of repositories."""

from standins.github.payloads.account import user_or_ghost
from standins.github.payloads.scalars import ids, stamp, urls
from standins.github.refusal import Json
from standins.github.state.git_repo import GitRepo
from standins.github.state.issue import IssueTracker

RESOURCES = """archive assignees branches collaborators comments commits compare contents
contributors deployments downloads events forks hooks issues keys labels languages merges
milestones notifications pulls releases stargazers statuses subscribers subscription tags teams"""
COUNTS = "forks forks_count network_count stargazers_count subscribers_count watchers"
OFF = "disabled has_discussions has_pages has_projects has_wiki"


def api_url(repo: GitRepo) -> str:
    return f"{repo.world.api_url}/repos/{repo.full_name}"


def brief(repo: GitRepo) -> Json:
    return {
        **ids("R", repo.id),
        "name": repo.name,
        "full_name": repo.full_name,
        "private": repo.private,
    }


def repository(repo: IssueTracker) -> Json:
    url = api_url(repo)
    open_issues = sum(issue.state == "open" for issue in repo.numbered.values())
    return {
        **brief(repo),
        **urls(url, RESOURCES, issue_comment="issues/comments", issue_events="issues/events"),
        **urls(
            f"{url}/git", "blobs trees", git_commits="commits", git_refs="refs", git_tags="tags"
        ),
        **dict.fromkeys(["clone_url", "git_url", "ssh_url", "svn_url"], repo.clone_url),
        **dict.fromkeys(["created_at", "updated_at"], stamp(repo.created_at)),
        "pushed_at": stamp(repo.pushed_at or repo.created_at),
        **dict.fromkeys(["description", "homepage", "language", "license", "mirror_url"]),
        **dict.fromkeys([*COUNTS.split(), "watchers_count"], 0),
        **dict.fromkeys(["open_issues", "open_issues_count"], open_issues),
        **dict.fromkeys(OFF.split(), False),
        "url": url,
        "html_url": repo.html_url,
        "owner": user_or_ghost(repo.world, repo.owner),
        "default_branch": repo.default_branch,
        "size": repo.kilobytes,
        "visibility": "private" if repo.private else "public",
        "fork": repo.parent is not None,
        "has_issues": repo.has_issues,
        "has_pull_requests": repo.has_pull_requests,
        "archived": repo.archived,
        "topics": [],
    }


def association(repo: GitRepo, login: str) -> str:
    """Return the `author_association`. It does not imply write access, even for a collaborator."""
    if login == repo.owner:
        return "OWNER"
    return "COLLABORATOR" if repo.role(login) else "NONE"
