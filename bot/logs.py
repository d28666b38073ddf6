"""One line for each step: JSON for machines, columns for a terminal. Never message text, and never a secret."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

OURS = ("agent", "backoffice_mcp", "bot")
_STANDARD = {*logging.makeLogRecord({}).__dict__, "message", "asctime", "color_message"}


class Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, object] = {}
        if record.name.partition(".")[0] in OURS:
            event = record.getMessage()
            fields |= {key: value for key, value in vars(record).items() if key not in _STANDARD and value is not None}
        else:  # Libraries quote the payloads that trouble them.
            event = f"{record.name} reported a problem at {record.filename}:{record.lineno}"
        if record.exc_info and (error := record.exc_info[1]):  # An exception's own words may quote anything too.
            frames = traceback.extract_tb(error.__traceback__)[-8:]
            fields |= {"error": type(error).__name__, "trace": [f"{each.filename}:{each.lineno}" for each in frames]}
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        if self._as_json:
            return json.dumps({"time": time, "severity": record.levelname, "message": event} | fields, default=str)
        return " ".join([time[11:23], f"{record.levelname:7}", event, *(f"{k}={v}" for k, v in fields.items())])


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(as_json=not sys.stderr.isatty()))
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    for package in OURS:
        logging.getLogger(package).setLevel(logging.INFO)
