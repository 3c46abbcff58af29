// @ts-check
const { App, Stack } = require("aws-cdk-lib/core");
const lambda = require("aws-cdk-lib/aws-lambda");
const sqs = require("aws-cdk-lib/aws-sqs");

const app = new App();

const data = new Stack(app, "Data");
const jobs = new sqs.Queue(data, "Jobs", { queueName: "jobs" });

const api = new Stack(app, "Api");
new lambda.Function(api, "Hello", {
  runtime: lambda.Runtime.NODEJS_22_X,
  handler: "index.handler",
  code: lambda.Code.fromAsset("hello"),
  environment: { QUEUE: jobs.queueName },
});
