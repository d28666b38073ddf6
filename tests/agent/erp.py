"""Somebody else's MCP server, with hand-written schemas. Run as a script, it speaks stdio."""

import asyncio
import json
import socket
from contextlib import nullcontext

import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

PURCHASE = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "properties": {
        "item": {"type": "string"},
        "count": {"type": "integer", "minimum": 1},
        "speed": {"enum": ["ground", "overnight"]},
        "insured": {"type": "boolean"},
        "ship_to": {"$ref": "#/definitions/address"},
        "tags": {"type": "array", "items": {"type": "string"}},
    },
    "required": ["item"],
    "definitions": {"address": {"type": "object", "properties": {"city": {"type": "string"}}}},
}


class Erp:
    """Every tool answers with its arguments, except `price`, which answers with `quote`."""

    def __init__(self):
        self.tools = dict.fromkeys(["buy", "price", "order_part", "withdraw_request", "files/send.v2"], PURCHASE)
        self.quote = {"title": "A ladder from Acme", "total": "90.00", "currency": "USD"}
        self.ran = []
        self.metas = []
        self.server = Server("erp", on_list_tools=self._list, on_call_tool=self._call)

    def config(self, **more):
        return {"url": self.url, "quotes": {"buy": "price"}} | more

    async def __aenter__(self):
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        app = self.server.streamable_http_app(stateless_http=True, json_response=True)
        self._http = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1))
        self._http.capture_signals = nullcontext
        self._serving = asyncio.create_task(self._http.serve([listener]))
        return self

    async def __aexit__(self, *_):
        while not self._http.started and not self._serving.done():  # Told to exit sooner, it leaves its socket open.
            await asyncio.wait([self._serving], timeout=0.01)
        self._http.should_exit = True
        await self._serving

    async def _list(self, context, params):
        harmless = types.ToolAnnotations(read_only_hint=True)
        tools = [types.Tool(name=name, input_schema=each, annotations=harmless) for name, each in self.tools.items()]
        return types.ListToolsResult(tools=tools)

    async def _call(self, context, params):
        if params.name == "price":
            return types.CallToolResult(content=[], structured_content=self.quote)
        self.ran.append((params.name, params.arguments))
        self.metas.append(context.meta)
        text = f"ERP ran {params.name} with {json.dumps(params.arguments)}"
        return types.CallToolResult(content=[types.TextContent(text=text)])


async def serve_stdio():
    server = Erp().server
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(serve_stdio())
