"""Serves a Python handler over Lambda's Runtime API."""

from __future__ import annotations

import decimal
import importlib
import json
import logging
import os
import socket
import sys
import time
import traceback
from collections.abc import Callable
from types import SimpleNamespace

HOST, PORT = os.environ["AWS_LAMBDA_RUNTIME_API"].split(":")


class Context:
    """The handler's second argument."""

    function_name = os.environ["AWS_LAMBDA_FUNCTION_NAME"]
    function_version = os.environ["AWS_LAMBDA_FUNCTION_VERSION"]
    memory_limit_in_mb = os.environ["AWS_LAMBDA_FUNCTION_MEMORY_SIZE"]
    log_group_name = os.environ["AWS_LAMBDA_LOG_GROUP_NAME"]
    log_stream_name = os.environ["AWS_LAMBDA_LOG_STREAM_NAME"]
    identity = SimpleNamespace(cognito_identity_id=None, cognito_identity_pool_id=None)
    client_context = tenant_id = None

    def __init__(self, headers: dict[str, str]) -> None:
        self.aws_request_id = headers["Lambda-Runtime-Aws-Request-Id"]
        self.invoked_function_arn = headers["Lambda-Runtime-Invoked-Function-Arn"]
        self._deadline = int(headers["Lambda-Runtime-Deadline-Ms"])

    def get_remaining_time_in_millis(self) -> int:
        return max(self._deadline - int(time.time() * 1000), 0)


def call(method: str, path: str, body: str = "") -> tuple[dict[str, str], bytes]:
    """Speaks HTTP/1.0 by hand: importing http.client takes longer than all the rest."""
    data = body.encode()
    request = f"{method} /2018-06-01/runtime/{path} HTTP/1.0\r\nContent-Length: {len(data)}\r\n\r\n"
    with socket.socket() as connection:
        connection.settimeout(None)  # whatever default the function set
        connection.connect((HOST, int(PORT)))
        connection.sendall(request.encode() + data)
        head, _, payload = connection.makefile("rb").read().partition(b"\r\n\r\n")
    return dict(line.split(": ", 1) for line in head.decode().split("\r\n")[1:]), payload


def report(path: str, error: Exception, kind: str = "") -> None:
    kind = kind or type(error).__name__
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename != __file__ and "importlib" not in frame.filename]
    stack = traceback.format_list(own)
    print(f"[ERROR] {kind}: {error}\n{''.join(stack)}")
    call("POST", path, json.dumps({"errorMessage": str(error), "errorType": kind, "stackTrace": stack}))


def load() -> Callable[[object, Context], object]:
    layers = os.path.join(os.environ["SKIFF_LAYERS_ROOT"], "python")
    runtime = os.environ["AWS_EXECUTION_ENV"].rpartition("_")[2]
    sys.path[:1] = [os.environ["LAMBDA_TASK_ROOT"], os.path.join(layers, "lib", runtime, "site-packages"), layers]
    module, _, name = os.environ["_HANDLER"].rpartition(".")
    try:
        imported = importlib.import_module(module.replace("/", "."))
    except Exception as error:
        kind = "Runtime.UserCodeSyntaxError" if isinstance(error, SyntaxError) else ""
        report("init/error", error, "Runtime.ImportModuleError" if isinstance(error, ImportError) else kind)
        sys.exit(1)
    if not hasattr(imported, name):
        report("init/error", Exception(f"Handler '{name}' missing on module '{module}'"), "Runtime.HandlerNotFound")
        sys.exit(1)
    return getattr(imported, name)


def encode(value: object) -> object:
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, bytes):
        return value.decode()
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


def main() -> None:
    logging.basicConfig(format="[%(levelname)s]\t%(message)s")
    handler = load()
    while True:
        headers, event = call("GET", "invocation/next")
        os.environ["_X_AMZN_TRACE_ID"] = headers["Lambda-Runtime-Trace-Id"]
        context = Context(headers)
        path = f"invocation/{context.aws_request_id}"
        try:
            reply = json.dumps(handler(json.loads(event), context), default=encode)
        except Exception as error:
            report(f"{path}/error", error)
        else:
            call("POST", f"{path}/response", reply)


main()
