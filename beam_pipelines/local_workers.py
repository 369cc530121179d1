"""Corrects how Beam's local runner starts its worker processes and threads.

It serves them on gRPC ports with no authentication, on every interface, and hands the path of
Python to a shell unquoted. Its workers print their whole log, tracebacks included, although it
raises their errors as well. It has no option for any of these.
"""

import contextlib
import os
import shlex
import sys
from collections.abc import Iterator
from typing import Any
from unittest import mock

import grpc
from apache_beam.transforms.environments import SubprocessSDKEnvironment


@contextlib.contextmanager
def local_workers_confined() -> Iterator[None]:
    new_server, from_command = grpc.server, SubprocessSDKEnvironment.from_command_string

    def loopback_server(*arguments: Any, **keywords: Any) -> Any:
        server = new_server(*arguments, **keywords)
        listen = server.add_insecure_port
        server.add_insecure_port = lambda address: listen(address.replace("[::]:0", "localhost:0"))
        return server

    def quoted(command_string: str) -> SubprocessSDKEnvironment:
        command = command_string.replace(sys.executable, shlex.quote(sys.executable), 1)
        return from_command(command + f" 2>{os.devnull}" * (not os.environ.get("TFNMT_VERBOSE")))

    with (
        mock.patch.object(grpc, "server", loopback_server),
        mock.patch.object(SubprocessSDKEnvironment, "from_command_string", quoted),
        mock.patch.dict(os.environ, no_grpc_proxy="localhost"),  # A proxy cannot reach loopback.
    ):
        yield
