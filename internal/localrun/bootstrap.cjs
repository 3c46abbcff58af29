// Serves a Node.js handler over Lambda's Runtime API.
// @ts-check
"use strict";

const { existsSync } = require("node:fs");
const { request } = require("node:http");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");

/** @typedef {import("node:http").IncomingHttpHeaders} Headers */
/** @typedef {(error?: unknown, reply?: unknown) => void} Callback */
/** @typedef {(event: unknown, context: object, callback: Callback) => unknown} Handler */

const env = /** @type {Record<string, string>} */ ({ ...process.env });
let errorPath = "init/error"; // empty between invocations

/** @type {(method: string, path: string, body?: string) => Promise<{headers: Headers, body: string}>} */
const call = (method, path, body) =>
  new Promise((resolve) => {
    const url = `http://${env.AWS_LAMBDA_RUNTIME_API}/2018-06-01/runtime/${path}`;
    const sent = request(url, { method, agent: false }, (response) => {
      let text = "";
      response.setEncoding("utf8");
      response.on("data", (chunk) => (text += chunk));
      response.on("end", () => resolve({ headers: response.headers, body: text }));
    });
    sent.on("error", () => process.exit(1));
    sent.end(body);
  });

/** @type {(thrown: unknown) => Promise<void>} */
const report = async (thrown) => {
  const error = thrown instanceof Error ? thrown : { name: typeof thrown, message: String(thrown), stack: "" };
  const lines = (error.stack ?? "").split("\n");
  const trace = lines.filter((line) => !line.includes(__filename) && !/at .*node:/.test(line));
  console.error(`ERROR\t${trace.join("\n") || error.message}`);
  const body = JSON.stringify({ errorType: error.name, errorMessage: error.message, trace });
  if (errorPath) await call("POST", errorPath, body);
};

/** @type {(name: string, message: string) => Error} */
const runtimeError = (name, message) => Object.assign(new Error(message), { name, stack: "" });

/** @returns {Promise<Handler>} */
async function load() {
  const [, file, names] = env._HANDLER.match(/^((?:.*\/)?[^.]*)\.?(.*)$/) ?? [];
  const path = [".js", ".mjs", ".cjs"].map((ending) => join(env.LAMBDA_TASK_ROOT, file + ending)).find(existsSync);
  if (!path) throw runtimeError("Runtime.ImportModuleError", `Cannot find module '${file}'`);
  const imported = await import(pathToFileURL(path).href).catch((error) => {
    // The syntax error of an ES module names no file or line, but a check does.
    const check = () => require("node:child_process").spawnSync(process.execPath, ["--check", path]).stderr;
    if (error?.stack?.startsWith("SyntaxError")) error.stack = String(check()).split("\n    at ")[0] || error.stack;
    throw error;
  });
  // An import sees only some of the exports of a CommonJS module.
  const exported = require.cache[path]?.exports ?? imported;
  const handler = names.split(".").reduce((parent, name) => parent?.[name], exported);
  if (typeof handler === "function") return handler;
  throw runtimeError("Runtime.HandlerNotFound", `${env._HANDLER} is undefined or not exported`);
}

/** @type {(handler: Handler, headers: Headers, event: string) => Promise<unknown>} */
const run = (handler, headers, event) =>
  new Promise((succeed, fail) => {
    /** @type {Callback} */
    const done = (error, reply) => (error == null ? succeed(reply) : fail(error));
    const context = {
      awsRequestId: headers["lambda-runtime-aws-request-id"],
      invokedFunctionArn: headers["lambda-runtime-invoked-function-arn"],
      functionName: env.AWS_LAMBDA_FUNCTION_NAME,
      functionVersion: env.AWS_LAMBDA_FUNCTION_VERSION,
      memoryLimitInMB: env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
      logGroupName: env.AWS_LAMBDA_LOG_GROUP_NAME,
      logStreamName: env.AWS_LAMBDA_LOG_STREAM_NAME,
      getRemainingTimeInMillis: () => Number(headers["lambda-runtime-deadline-ms"]) - Date.now(),
      succeed,
      fail,
      done,
    };
    idle = succeed;
    const returned = handler(JSON.parse(event), context, done);
    // Before Node.js 24, Lambda ignores what a handler returns unless it is a promise.
    const takesAnyValue = env.AWS_EXECUTION_ENV >= "AWS_Lambda_nodejs24";
    if (takesAnyValue || typeof Object(returned).then === "function") Promise.resolve(returned).then(succeed, fail);
  });

/** Ends the invocation of a handler that has nothing left to do, and never answered. @type {(reply: null) => void} */
let idle = () => {};

async function main() {
  const handler = await load();
  for (;;) {
    errorPath = "";
    const { headers, body } = await call("GET", "invocation/next");
    const path = `invocation/${headers["lambda-runtime-aws-request-id"]}`;
    errorPath = `${path}/error`;
    process.env._X_AMZN_TRACE_ID = String(headers["lambda-runtime-trace-id"]);
    try {
      await call("POST", `${path}/response`, JSON.stringify((await run(handler, headers, body)) ?? null));
    } catch (error) {
      await report(error);
    }
  }
}

process.on("beforeExit", () => idle(null));
process.on("uncaughtException", (error) => report(error).then(() => process.exit(1)));
main().catch(report);
