"""The hidden last line that identifies abreast's own posts."""

import re
import uuid
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from abreast.ci.forges.forge import Post

_MARKER = re.compile(r"<!-- abreast (\S+) -->")


class MarkedPost(NamedTuple):
    post: Post
    text: str
    facts: Mapping[str, str]


def marked(text: str, **facts: object) -> str:
    """Return the text with a marker. Its random id lets a retry find out whether the post already exists."""
    known = {name: value for name, value in facts.items() if value is not None} | {"id": uuid.uuid4().hex[:12]}
    return f"{text.rstrip()}\n\n<!-- abreast {urlencode(known, safe=',').replace('--', '-%2D')} -->"


def own_posts(posts: Iterable[Post], author: str, scope: str) -> list[MarkedPost]:
    """Return abreast's posts for the scope, oldest first. Anyone can paste a marker, so the author must match too."""
    found = []
    for post in posts:
        text, _, last = post.body.rstrip().rpartition("\n")
        if post.author.lower() == author.lower() and (marker := _MARKER.fullmatch(last)):
            found.append(MarkedPost(post, text.rstrip(), dict(parse_qsl(marker[1]))))
    return sorted((one for one in found if one.facts.get("scope") == scope), key=lambda one: one.post.id)
