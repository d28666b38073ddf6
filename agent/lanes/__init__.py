"""The kinds of work that a conversation can have. Each lane does one step at a time, beside the others."""
