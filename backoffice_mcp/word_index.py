"""Finds jobs by their words without reading the table: FTS5 on SQLite, a GIN index on PostgreSQL.

The first migration makes both. They follow `work_orders.search_text` by themselves, whoever writes it.
"""

from sqlalchemy import ColumnElement, Connection, column, false, select, table, text

from backoffice_mcp.tables import work_orders

_FTS5 = table("work_order_words", column("rowid"), column("work_order_words"))
_GIN = "array_to_tsvector(string_to_array(btrim(search_text), ' ')) @@ CAST(:words AS tsquery)"


def job_has_words(tx: Connection, words: list[str], limit: int | None = None) -> ColumnElement[bool]:
    """The test of `finding.has_words`. Words come from `names.fold`, so none holds a quote or an operator."""
    if not words:
        return false()
    if tx.dialect.name == "sqlite":
        query = " ".join(f'"{word}"' if word[0].isdigit() else f'"{word}"*' for word in words)
        found = select(_FTS5.c.rowid).where(_FTS5.c.work_order_words.match(query)).order_by(_FTS5.c.rowid.desc())
        return work_orders.c.id.in_(found.limit(limit))
    query = " & ".join(f"'{word}'" if word[0].isdigit() else f"'{word}':*" for word in words)
    # Planned apart from any LIMIT, which tempts PostgreSQL to scan in the hope of early matches.
    matches = select(work_orders.c.id).where(text(_GIN).bindparams(words=query)).cte().prefix_with("MATERIALIZED")
    return work_orders.c.id.in_(select(matches).limit(limit))
