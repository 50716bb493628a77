"""A stand-in for GitHub that holds every request to GitHub's own OpenAPI and GraphQL schemas."""

import json
import re
from functools import cache

import graphql
import jsonschema
from stage.github import BOT, GitHub, operation_of
from tools import schema


@cache
def _specs():
    """Those of github.com and of Enterprise Server."""
    return [json.loads(schema(name).read_bytes()) for name in ("api.github.com.json", "ghes-3.19.json")]


@cache
def _graphql_schema():
    return graphql.build_ast_schema(
        graphql.parse(schema("schema.graphql").read_text(), no_location=True), assume_valid=True
    )


def _resolved(spec, item):
    while "$ref" in item:
        _, group, kind, name = item["$ref"].split("/")
        item = spec[group][kind][name]
    return item


def _validate(spec, value, shape):
    jsonschema.Draft4Validator({**shape, "components": spec["components"]}).validate(value)


def check_request(spec, method, path, query, body):
    """Returns the operation's id, the values in its path, and the statuses that it can answer with."""
    fitting = [
        (template, found)
        for template, operations in spec["paths"].items()
        if method.lower() in operations and template.count("/") == path.count("/")
        if template.startswith(path[:5])
        and (found := re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template), path))
    ]
    assert fitting, "the spec has no such operation"
    template, found = min(fitting, key=lambda one: one[0].count("{"))
    operation = spec["paths"][template][method.lower()]
    declared = {one["name"]: one for one in (_resolved(spec, one) for one in operation.get("parameters", []))}
    values = {name: int(text) if text.isdigit() else text for name, text in (found.groupdict() | query).items()}
    for name, value in values.items():
        assert name in declared, f"the spec has no parameter {name}"
        shape = _resolved(spec, declared[name]["schema"])
        _validate(spec, str(value) if shape.get("type") == "string" else value, shape)
    if "requestBody" in operation:
        shape = _resolved(spec, operation["requestBody"]["content"]["application/json"]["schema"])
        _validate(spec, body, shape)
        assert body.keys() <= shape["properties"].keys(), "the spec has no such field"
    else:
        assert body is None
    return operation["operationId"], values, set(map(int, operation["responses"]))


class GitHubServer(GitHub):
    def __init__(self):
        self.specs = _specs()  # First, as it may skip the test, and no socket must be open by then.
        super().__init__()

    def serve(self, call):
        assert call.headers["user-agent"]
        if call.path == "/api/graphql":
            return super().serve(call)
        path = call.path.removeprefix("/api/v3")
        (name, _, statuses), *_ = [check_request(spec, call.method, path, call.query, call.body) for spec in self.specs]
        assert name == operation_of(call)[0]
        reply = super().serve(call)
        assert reply.status in {*statuses, 403, 422}
        return reply

    def graphql(self, query, variables):
        def minimize(_, **arguments):
            return self.minimize(arguments["input"]["subjectId"], arguments["input"]["classifier"])

        root = {"viewer": {"login": BOT}, "minimizeComment": minimize}
        result = graphql.graphql_sync(_graphql_schema(), query, root, variable_values=variables)
        assert not result.errors, result.errors
        return result.data
