"""From the address of a repository's web page to that of its API."""

import re

from abreast.errors import InputError
from abreast.model.job import ForgeName, RemoteRepository


def place_at(forge: ForgeName, url: str, api: str | None = None) -> RemoteRepository:
    found = re.fullmatch(r"(https?://)(?:[^/@]*@)?([^/\s]+)/([^\s?#]+/[^\s?#]+?)(?:\.git)?/?", url)
    if not found:
        raise InputError("the repository's address should be that of its web page, such as https://HOST/OWNER/NAME")
    scheme, host, path = found.groups()
    url, api = f"{scheme}{host}/{path}", api and api.rstrip("/")
    if forge == "gitlab":
        # Groups nest, so only the API's address can tell where a server under a path ends and the project begins.
        api = api or f"{scheme}{host}/api/v4"
        server = api.removesuffix("api/v4")
        return RemoteRepository(forge, api, url.removeprefix(server) if url.startswith(server) else path, url)
    server, owner, name = url.rsplit("/", 2)
    if forge == "gitea":
        usual = f"{server}/api/v1"
    else:
        usual = f"{scheme}api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{server}/api/v3"
    return RemoteRepository(forge, api or usual, f"{owner}/{name}", url)
