"""The hidden last line by which abreast knows its own posts."""

import re
import uuid
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from abreast.ci.forges.forge import Post

_MARKER = re.compile(r"<!-- abreast (\S+) -->")


class Marked(NamedTuple):
    post: Post
    text: str
    facts: Mapping[str, str]


def marked(text: str, **facts: object) -> str:
    """The id tells this post from any other, so that a retry can look for it."""
    known = {name: value for name, value in facts.items() if value is not None} | {"id": uuid.uuid4().hex[:12]}
    return f"{text.rstrip()}\n\n<!-- abreast {urlencode(known, safe=',').replace('--', '-%2D')} -->"


def own(posts: Iterable[Post], author: str, scope: str) -> list[Marked]:
    """Oldest first. Anyone can paste a marker, so the author must match too."""
    found = []
    for post in posts:
        text, _, last = post.body.rstrip().rpartition("\n")
        if post.author.lower() == author.lower() and (marker := _MARKER.fullmatch(last)):
            found.append(Marked(post, text.rstrip(), dict(parse_qsl(marker[1]))))
    return sorted((one for one in found if one.facts.get("scope") == scope), key=lambda one: one.post.id)


def is_among(body: str, posts: Iterable[Post]) -> bool:
    marker = body.rpartition("\n")[2]
    return any(post.body.rstrip().endswith(marker) for post in posts)
