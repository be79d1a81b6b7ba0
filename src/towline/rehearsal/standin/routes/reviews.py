"""Reviews and inline comments."""

import dataclasses

from towline.rehearsal.standin import hunks, pushes, webhooks
from towline.rehearsal.standin.call import Call
from towline.rehearsal.standin.feeds import comment_feed
from towline.rehearsal.standin.fields import Fields
from towline.rehearsal.standin.records import InlineComment, Json, Review
from towline.rehearsal.standin.replies import Refused, Reply, found, invalid, unprocessable
from towline.rehearsal.standin.routing import route
from towline.rehearsal.standin.shapes import pulls

SCOPE = "pull_requests"
STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


def is_visible(call: Call, review: Review) -> bool:
    return review.state != "PENDING" or review.user.login == call.login


def named(call: Call) -> Review:
    return found(next((row for row in call.pull.reviews if row.id == call.id and is_visible(call, row)), None))


def rejection(call: Call, message: str) -> Refused:
    """A review's errors are plain strings, and a lone comment's are objects."""
    return (
        unprocessable(message)
        if "/reviews" in call.tail
        else invalid("PullRequestReviewComment", "", "custom", message)
    )


def start(call: Call, body: str) -> Review:
    if any(review.state == "PENDING" and review.user is call.user for review in call.pull.reviews):
        raise rejection(call, "User can only have one pending review per pull request")
    sha = call.fields.get("commit_id", str) or call.pull.head
    if not (commit := call.repo.git.commit(sha)) or commit.sha != sha:
        raise rejection(call, "The commitOID is not part of the pull request")
    return Review(call.world.next_id(), call.user, body, sha)


def placed(call: Call, review: Review, fields: Fields) -> InlineComment:
    path, side = fields.need("path", str), fields.get("side", str, ("LEFT", "RIGHT")) or "RIGHT"
    patch = next((file.patch for file in pulls.changes(call.pull, review.commit) if file.path == path), None)
    if patch is None:
        raise rejection(call, "Path could not be resolved")
    if position := fields.get("position", int):
        place = next((place for place in hunks.places(patch) if place.position == position), None)
    else:
        place = hunks.locate(patch, side, fields.get("line", int))
    if not place and fields.get("subject_type", str) != "file":
        raise rejection(call, "Line could not be resolved")
    if start_line := fields.get("start_line", int):
        first = hunks.locate(patch, fields.get("start_side", str) or side, start_line)
        if not (first and place and first.header == place.header and first.position < place.position):
            raise rejection(call, "Start line must precede the end line, in the same hunk")
    return InlineComment(
        id=call.world.next_id(),
        user=call.user,
        body=fields.text("PullRequestReviewComment", required=True),
        created=call.now(),
        updated=call.now(),
        pull=call.pull,
        review=review,
        commit=review.commit,
        path=path,
        hunk=hunks.excerpt(patch, place) if place else "",
        line=place.line if place else None,
        side=place.side if place else side,
        start_line=start_line,
    )


def verdict(call: Call, event: str, has_content: bool) -> str:
    if event != "COMMENT" and call.user is call.pull.issue.user:
        raise unprocessable(
            f"Can not {'approve' if event == 'APPROVE' else 'request changes on'} your own pull request"
        )
    if event != "APPROVE" and not has_content:
        raise unprocessable("Review body is required")
    return STATES[event]


def keep(call: Call, review: Review, comments: list[InlineComment]) -> None:
    call.pull.reviews.append(review)
    call.pull.comments.extend(comments)
    call.repo.inline_comments.update({comment.id: comment for comment in comments})


def publish(call: Call, review: Review, state: str) -> None:
    pull = call.pull
    review.state = state
    review.submitted = pull.issue.updated = call.now()
    pull.reviewers = [user for user in pull.reviewers if user is not review.user]
    pushes.announce_review(call, pull, review, "submitted")
    for comment in pull.comments:
        if comment.review is review:
            comment.updated = call.now()
            announce(call, comment, "created")


def announce(call: Call, comment: InlineComment, action: str) -> None:
    shape = pulls.inline_comment(call, comment)
    webhooks.about_pull(call, comment.pull, action, "pull_request_review_comment", comment=shape)


@route("GET ~/pulls/{number}/reviews", scope=SCOPE)
def every(call: Call) -> Reply:
    return call.page([review for review in call.pull.reviews if is_visible(call, review)], pulls.review)


@route("POST ~/pulls/{number}/reviews", scope=SCOPE)
def create(call: Call) -> Json:
    review, event = start(call, call.fields.text("PullRequestReview") or ""), call.fields.get("event", str, STATES)
    comments = [placed(call, review, fields) for fields in call.fields.objects("comments")]
    state = event and verdict(call, event, bool(review.body or comments))
    keep(call, review, comments)
    if state:
        publish(call, review, state)
    return pulls.review(call, review)


@route("GET ~/pulls/{number}/reviews/{id}", scope=SCOPE)
def read(call: Call) -> Json:
    return pulls.review(call, named(call))


@route("PUT ~/pulls/{number}/reviews/{id}", scope=SCOPE)
def edit(call: Call) -> Json:
    review = named(call)
    call.require("write", unless=review.user)
    review.body = call.fields.text("PullRequestReview", required=True) or ""
    if review.submitted:
        pushes.announce_review(call, call.pull, review, "edited")
    return pulls.review(call, review)


def pending(call: Call) -> Review:
    if named(call).state != "PENDING":
        raise unprocessable("The review is not pending")
    return named(call)


@route("POST ~/pulls/{number}/reviews/{id}/events", scope=SCOPE)
def submit(call: Call) -> Json:
    review, body = pending(call), call.fields.text("PullRequestReview")
    has_content = bool(body or review.body) or any(comment.review is review for comment in call.pull.comments)
    state = verdict(call, call.fields.need("event", str, STATES), has_content)
    review.body = body or review.body
    publish(call, review, state)
    return pulls.review(call, review)


@route("DELETE ~/pulls/{number}/reviews/{id}", scope=SCOPE)
def discard(call: Call) -> Json:
    review = pending(call)
    call.pull.reviews.remove(review)
    for comment in [comment for comment in call.pull.comments if comment.review is review]:
        call.pull.comments.remove(call.repo.inline_comments.pop(comment.id))
    return pulls.review(call, review)


@route("PUT ~/pulls/{number}/reviews/{id}/dismissals", "write", SCOPE)
def dismiss(call: Call) -> Json:
    review = named(call)
    if review.state not in ("APPROVED", "CHANGES_REQUESTED"):
        raise unprocessable(f"Can not dismiss a {review.state.lower()} pull request review")
    pushes.dismiss(call, call.pull, review, call.fields.need("message", str))
    return pulls.review(call, review)


@route("GET ~/pulls/{number}/reviews/{id}/comments", scope=SCOPE)
def comments_of(call: Call) -> Reply:
    review = named(call)
    return call.page([comment for comment in call.pull.comments if comment.review is review], pulls.inline_comment)


@route("GET ~/pulls/comments", scope=SCOPE)
@route("GET ~/pulls/{number}/comments", scope=SCOPE)
def feed(call: Call) -> Reply:
    rows = call.pull.comments if "number" in call.params else call.repo.inline_comments.values()
    return call.page(comment_feed(call, (row for row in rows if row.review.submitted)), pulls.inline_comment)


@route("POST ~/pulls/{number}/comments", scope=SCOPE)
@route("POST ~/pulls/{number}/comments/{id}/replies", scope=SCOPE)
def comment(call: Call) -> Reply:
    """GitHub wraps a lone comment, and a reply, in a review with no body."""
    review = start(call, "")
    if thread := call.id if "id" in call.params else call.fields.get("in_reply_to", int):
        first = found(next((row for row in call.pull.comments if row.id == thread), None), "Parent comment not found")
        new = dataclasses.replace(
            first,
            id=call.world.next_id(),
            user=call.user,
            body=call.fields.text("PullRequestReviewComment", required=True),
            created=call.now(),
            review=review,
            reactions=[],
            reply_to=first.reply_to or first.id,
        )
    else:
        new = placed(call, review, call.fields)
    keep(call, review, [new])
    publish(call, review, "COMMENTED")
    return Reply(pulls.inline_comment(call, new), 201)


@route("GET ~/pulls/comments/{id}", scope=SCOPE)
def read_comment(call: Call) -> Json:
    return pulls.inline_comment(call, found(call.repo.inline_comments.get(call.id)))


@route("PATCH ~/pulls/comments/{id}", scope=SCOPE)
def edit_comment(call: Call) -> Json:
    comment = found(call.repo.inline_comments.get(call.id))
    call.require("write", unless=comment.user)
    comment.body, comment.updated = call.fields.text("PullRequestReviewComment", required=True), call.now()
    announce(call, comment, "edited")
    return pulls.inline_comment(call, comment)


@route("DELETE ~/pulls/comments/{id}", scope=SCOPE)
def delete_comment(call: Call) -> None:
    comment = found(call.repo.inline_comments.get(call.id))
    call.require("write", unless=comment.user)
    comment.pull.comments.remove(call.repo.inline_comments.pop(comment.id))
    announce(call, comment, "deleted")
