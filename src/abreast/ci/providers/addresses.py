"""Deriving a repository's API address from the address of its web page."""

import re

from abreast.errors import InputError
from abreast.model.job import ForgeName, RemoteRepository


def remote_at(forge: ForgeName, url: str, api: str | None = None) -> RemoteRepository:
    found = re.fullmatch(r"(https?://)(?:[^/@]*@)?([^/\s]+)/([^\s?#]+/[^\s?#]+?)(?:\.git)?/?", url)
    if not found:
        raise InputError("the repository's address should be that of its web page, such as https://HOST/OWNER/NAME")
    scheme, host, path = found.groups()
    url, api = f"{scheme}{host}/{path}", api and api.rstrip("/")
    if forge == "gitlab":
        # Groups nest, so only the API's address shows where the server's path ends and the project's begins.
        api = api or f"{scheme}{host}/api/v4"
        server = api.removesuffix("api/v4")
        return RemoteRepository(forge, api, url.removeprefix(server) if url.startswith(server) else path, url)
    server, owner, name = url.rsplit("/", 2)
    if forge == "gitea":
        default_api = f"{server}/api/v1"
    else:
        default_api = f"{scheme}api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{server}/api/v3"
    return RemoteRepository(forge, api or default_api, f"{owner}/{name}", url)
