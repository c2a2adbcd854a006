"""What `--json` prints."""

import json

#: Its version.
JSON_SCHEMA = 1


def print_json(verdict: str, **keys: object) -> None:
    print(json.dumps({"schema": JSON_SCHEMA, "verdict": verdict, **keys}, indent=1))
