"""The real bot with no accounts: stand-ins for Slack and Gemini, a chat page and a tour. The tests use them too."""
