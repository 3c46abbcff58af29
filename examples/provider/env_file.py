"""Custom::EnvFile: a .env file with values from the stack. Its id is its path."""

import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def read(name: str) -> Json:
    path = Path(name)
    if not path.is_file():
        return {}
    variables = {}
    for line in path.read_text(encoding="utf-8-sig").splitlines():
        key, equals, value = line.partition("=")
        if equals and not key.startswith("#"):
            variables[key] = value.strip("'")
    return {
        "PhysicalResourceId": name,
        "Properties": {"Path": name, "Variables": variables},
        "Data": {"AbsolutePath": str(path.resolve())},
    }


def write(request: Json) -> Json:
    properties = request["ResourceProperties"]
    name = properties["Path"]
    path = Path(name)
    # The request's id tells a repeat of this write from a file that someone else made.
    header = f"# Written by skiff, request {request['RequestId']}\n"
    is_new = name != request["PhysicalResourceId"]
    if is_new and path.exists() and not path.read_text(encoding="utf-8").startswith(header):
        sys.exit(f'{name} exists; remove it, or add "Import: {name}" to take it over')
    lines = [f"{key}='{value}'\n" for key, value in properties["Variables"].items()]
    draft = path.with_name(path.name + ".tmp")
    draft.write_text(header + "".join(lines), encoding="utf-8")
    draft.replace(path)
    return read(name)  # with a new Path this is a new id, so skiff deletes the old file


def handle(request: Json) -> Json:
    name = request["PhysicalResourceId"]
    if request["RequestType"] == "Read":
        return read(name)
    if request["RequestType"] == "Delete":
        Path(name).unlink(missing_ok=True)
        return {}
    return write(request)


if __name__ == "__main__":
    json.dump(handle(json.load(sys.stdin.buffer)), sys.stdout)
