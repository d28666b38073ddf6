"""Spreadsheets in and out: the back office's import and export."""
