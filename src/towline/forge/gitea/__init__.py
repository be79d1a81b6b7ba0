"""Gitea, and Forgejo, which has the same API."""

from towline.forge.gitea.access import GiteaAccess
from towline.forge.gitea.checks import GiteaChecks
from towline.forge.gitea.feeds import GiteaFeeds
from towline.forge.gitea.files import GiteaFiles
from towline.forge.gitea.issues import GiteaIssues
from towline.forge.gitea.pulls import GiteaPulls
from towline.forge.gitea.reviews import GiteaReviews

API_PATH = "/api/v1"
HEADERS = {"Accept": "application/json"}


class Gitea(GiteaAccess, GiteaFeeds, GiteaIssues, GiteaFiles, GiteaPulls, GiteaReviews, GiteaChecks):
    """One repository on Gitea."""
