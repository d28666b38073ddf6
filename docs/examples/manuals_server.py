"""Searches a folder of manuals, saved as .txt files. Run it as `python manuals_server.py FOLDER`."""

import re
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("manuals", log_level="WARNING")


@server.tool()
def search_manuals(words: str) -> str:
    """The pages of the service manuals that best fit a model and a symptom."""
    wanted = words_in(words)
    pages = [
        f"{path.stem}, page {number}:\n{page.strip()}"
        for path in sorted(Path(sys.argv[1]).rglob("*.txt"))
        for number, page in enumerate(path.read_text(errors="replace").split("\f"), 1)
    ]
    best = sorted(pages, key=lambda page: -len(wanted & words_in(page)))[:3]
    return "\n\n".join(page[:5000] for page in best if wanted & words_in(page)) or "No page fits."


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


if __name__ == "__main__":
    server.run()
