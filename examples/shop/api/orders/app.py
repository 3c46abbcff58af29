import os


def handle(event: dict[str, object], context: object) -> dict[str, str]:
    print("asked for the table")
    return {"table": os.environ["TABLE"]}
