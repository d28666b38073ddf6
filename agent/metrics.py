"""What the agent counts as it works."""

from prometheus_client import Counter, Histogram

MODEL_CALLS = Counter("dispatchbot_model_calls", "Calls to the model, by how they ended.", ["outcome"])
MODEL_TOKENS = Counter("dispatchbot_model_tokens", "Tokens sent to and received from the model.", ["direction"])
WAIT = Histogram(
    "dispatchbot_wait_seconds",
    "How long people waited: from a message to the model's reply, and from a yes to the result.",
    ["until"],
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 300),
)
