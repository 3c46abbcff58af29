import os

import boto3

ssm = boto3.client("ssm")
emr = boto3.client("emr-containers")


def handle(event, context):
    # Read on every call: each edit of the job template gives it a new id.
    template = ssm.get_parameter(Name=os.environ["TEMPLATE_PARAMETER"])
    run = emr.start_job_run(
        virtualClusterId=event["cluster"],
        jobTemplateId=template["Parameter"]["Value"],
        jobTemplateParameters={"EntryPoint": event["script"]},
    )
    return {"jobRun": run["id"]}
