"""What the agent counts as it works, and the same figures in Prometheus's format."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from agent.store.backlog import Backlog

MODEL_CALLS = Counter("dispatchbot_model_calls", "Calls to the model, by how they ended.", ["outcome"])
MODEL_TOKENS = Counter("dispatchbot_model_tokens", "Tokens sent to and received from the model.", ["direction"])
WAIT = Histogram(
    "dispatchbot_wait_seconds",
    "How long people waited: from a message to the model's reply, and from a yes to the result.",
    ["until"],
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 300),
)


def exposition(backlog: Backlog | None) -> bytes:
    """This process's counters and, if the database answered, its backlog. A stale gauge would mislead."""
    now = CollectorRegistry()
    Gauge("dispatchbot_database_up", "Whether the database answered.", registry=now).set(backlog is not None)
    if backlog:
        holds = Gauge("dispatchbot_holds", "Requests for approval, by state.", ["state"], registry=now)
        oldest = Gauge("dispatchbot_oldest_due_seconds", "The age of the oldest due work.", ["work"], registry=now)
        unknown = Gauge("dispatchbot_unknown_outcomes", "Calls that may or may not have run.", registry=now)
        unknown.set(backlog.unknown_outcomes)
        for state, count in backlog.holds.items():
            holds.labels(state).set(count)
        for work, seconds in backlog.oldest_seconds.items():
            oldest.labels(work).set(seconds)
    return generate_latest() + generate_latest(now)
