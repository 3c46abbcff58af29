import json
import os

import boto3

sqs = boto3.client("sqs")


def handle(event: dict[str, object], context: object) -> dict[str, str]:
    sent = sqs.send_message(QueueUrl=os.environ["QUEUE_URL"], MessageBody=json.dumps(event))
    return {"order": sent["MessageId"]}
