"""`askwho schema`: print the JSON Schema of a message."""

import argparse
import json
from typing import Any

import msgspec

from askwho.shared.contracts import events, queries, recommendations
from askwho.shared.contracts.dead_letters import DeadLetter
from askwho.shared.settings import Settings

MESSAGES: dict[str, Any] = {
    "event": events.Event,
    **events.TYPES,
    "recommendation": recommendations.Recommendation,
    "dead-letter": DeadLetter,
    "query": queries.Query,
    "advice": queries.Advice,
    "why-not": queries.WhyNot,
}


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "message",
        nargs="?",
        choices=MESSAGES,
        metavar="MESSAGE",
        help=f"{', '.join(MESSAGES)} (default: all, by name)",
    )


def run(args: argparse.Namespace, settings: Settings) -> None:
    schemas = {name: schema_of(kind) for name, kind in MESSAGES.items()}
    print(json.dumps(schemas[args.message] if args.message else schemas, indent=2))


def schema_of(kind: Any) -> dict[str, Any]:
    """The type's JSON Schema. An event's also allows what `parse_event` forgives."""
    schema = msgspec.json.schema(kind)
    schema.pop("discriminator", None)
    for name, definition in schema["$defs"].items():
        if name.lower() in events.TYPES:
            _loosen(definition)
    if "Question" in schema["$defs"]:
        given = {"not": {"type": "null"}}
        schema["$defs"]["Question"]["anyOf"] = [
            {"required": [field], "properties": {field: given}}
            for field in ("title", "body", "tags", "audience")
        ] + [
            {"required": fields, "properties": dict.fromkeys(fields, given)}
            for fields in (["updated_at", "url"], ["updated_at", "user_id"])
        ]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _loosen(definition: dict[str, Any]) -> None:
    for field, schema in definition["properties"].items():
        extra = [{"type": "integer"}] if field in events.IDS else []
        extra += [] if field in definition["required"] else [{"type": "null"}]
        if extra:
            options = schema.pop("anyOf", None) or [
                {k: v for k, v in schema.items() if k != "default"}
            ]
            definition["properties"][field] = {
                "anyOf": options + [o for o in extra if o not in options]
            }
