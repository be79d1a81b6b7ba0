"""GitHub: github.com, its data-residency hosts, and Enterprise Server."""

from httpx2 import URL

from towline.forge.github.checks import GitHubChecks
from towline.forge.github.feeds import GitHubFeeds
from towline.forge.github.files import GitHubFiles
from towline.forge.github.issues import GitHubIssues
from towline.forge.github.pulls import GitHubPulls
from towline.forge.github.rules import GitHubRules

HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}


def web_url(api_url: str) -> str:
    url = URL(api_url)
    hosted = url.host == "api.github.com" or url.host.endswith(".ghe.com")
    return f"{url.scheme}://{url.netloc.decode().removeprefix('api.' if hosted else '')}"


class GitHub(GitHubFeeds, GitHubIssues, GitHubFiles, GitHubPulls, GitHubChecks, GitHubRules):
    """One repository on GitHub."""
