"""The built-in back office: work orders, the schedule, parts and purchasing, as an MCP server."""
