"""The MCP client: servers, their tools, and the checking of arguments."""
