"""Slack in and out, HTTP, settings, the command line, and the wiring of the other two packages."""
