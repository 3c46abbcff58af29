def handle(event: dict[str, list[dict[str, str]]], context: object) -> None:
    for record in event["Records"]:
        print("order", record["body"])
