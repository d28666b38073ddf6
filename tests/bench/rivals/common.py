"""What every rival is given. Importing it also turns telemetry off and keeps name lookups to loopback."""

import os
import socket

MODEL = "gemini-4-hydrogen"
PROMPT = "You are the dispatch assistant of a field service company. Use the tools; never guess."
OFFICE = os.environ["OFFICE_URL"]
PAID = {"order_part"}

os.environ.update(OTEL_SDK_DISABLED="true", LANGSMITH_TRACING="false", AGNO_TELEMETRY="false")


def _loopback_only(host, *arguments, resolve=socket.getaddrinfo, **options):
    if host not in ("127.0.0.1", b"127.0.0.1"):
        raise OSError(f"The benchmark stays on this computer, so it does not reach {host}")
    return resolve(host, *arguments, **options)


socket.getaddrinfo = _loopback_only
