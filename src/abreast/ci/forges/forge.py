"""What abreast needs of a service that hosts repositories."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from abreast.ci.forges.http import ServiceError
from abreast.model.job import as_text, dig

State = Literal["pending", "success", "failure", "error"]


class Post(NamedTuple):
    """A comment or an issue."""

    id: int
    author: str
    body: str
    node: str | None = None  # GitHub's id for it in GraphQL.
    is_open: bool = True


class PullRequest(NamedTuple):
    number: int
    head: str
    target_branch: str | None
    is_open: bool
    fork: bool
    labels: Sequence[str]


class Forge(Protocol):
    def author(self) -> str:
        """Whom the token's posts come from."""

    def pull_request(self, number: int) -> PullRequest: ...

    def commits(self, number: int) -> list[str]:
        """A pull request's, oldest first."""

    def comments(self, number: int) -> Iterable[Post]: ...

    def add_comment(self, number: int, body: str, is_there: Callable[[], bool]) -> None: ...

    def edit_comment(self, number: int, comment: Post, body: str) -> None: ...

    def hide_comment(self, comment: Post) -> bool:
        """False if this forge cannot."""

    def set_status(self, commit: str, context: str, state: State, description: str, link: str | None) -> None: ...

    def issues(self, *, is_open: bool) -> Iterable[Post]:
        """The newest first. Those of other authors may be left out."""

    def add_issue(self, title: str, body: str, labels: Sequence[str], is_there: Callable[[], bool]) -> None: ...

    def edit_issue(self, issue: Post, body: str, *, title: str | None = None, close: bool = False) -> None: ...

    def comment_on_issue(self, issue: Post, body: str, is_there: Callable[[], bool]) -> None: ...

    def issue_comments(self, issue: Post) -> Iterable[Post]: ...


def required(document: object, path: str) -> Any:
    if (value := dig(document, path)) is None:
        raise ServiceError(f"the forge's answer has no {path}; check the API's address, and which forge it is")
    return value


def text_at(document: object, path: str) -> str:
    return as_text(dig(document, path)) or ""
