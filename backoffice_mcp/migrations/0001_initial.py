"""Jobs, the schedule, parts and purchasing."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    create_tables()
    index_words = index_words_in_sqlite if op.get_bind().dialect.name == "sqlite" else index_words_in_postgres
    index_words("work_orders")
    index_words("parts")


def index_words_in_sqlite(table: str) -> None:
    index = f"{table}_words"
    add = f"INSERT INTO {index} (rowid, search_text) VALUES (new.id, new.search_text);"
    drop = f"INSERT INTO {index} ({index}, rowid, search_text) VALUES ('delete', old.id, old.search_text);"
    op.execute(
        f"CREATE VIRTUAL TABLE {index} USING fts5(search_text, content={table}, content_rowid=id, "
        """detail=none, columnsize=0, tokenize="ascii tokenchars '.'")"""
    )
    op.execute(f"CREATE TRIGGER {index}_add AFTER INSERT ON {table} BEGIN {add} END")
    op.execute(f"CREATE TRIGGER {index}_drop AFTER DELETE ON {table} BEGIN {drop} END")
    op.execute(
        f"CREATE TRIGGER {index}_change AFTER UPDATE OF search_text ON {table} "
        f"WHEN old.search_text != new.search_text BEGIN {drop} {add} END"
    )


def index_words_in_postgres(table: str) -> None:
    op.execute(
        f"CREATE INDEX {table}_words ON {table} "
        "USING gin (array_to_tsvector(string_to_array(btrim(search_text), ' '))) "
        "WITH (gin_pending_list_limit = 512)"  # Every search reads all pending entries, so they are kept few.
    )


def create_tables() -> None:
    op.create_table(
        "backoffice_writes",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("tool", sa.Text(), nullable=False),
        sa.Column("arguments", sa.JSON(), nullable=False),
        sa.Column("requested_by", sa.Text(), nullable=False),
        sa.Column("written_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("result", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "parts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("external_id", sa.Text()),
        sa.Column("number", sa.Text()),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("search_text", sa.Text(), nullable=False),
        sa.Column("unit", sa.Text()),
        sa.Column("cost", sa.BigInteger()),
        sa.Column("price", sa.BigInteger()),
        sa.Column("vendor", sa.Text()),
        sa.Column("on_hand", sa.Integer()),
        sa.Column("imported_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("external_id"),
    )
    op.create_index("ix_parts_number", "parts", ["number"])
    op.create_table(
        "technicians",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("external_id", sa.Text()),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("aliases", sa.Text()),
        sa.Column("skills", sa.Text()),
        sa.Column("hours", sa.Text()),
        sa.Column("email", sa.Text()),
        sa.Column("phone", sa.Text()),
        sa.Column("active", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("external_id"),
    )
    op.create_index("ix_technicians_key", "technicians", ["key"])
    op.create_table(
        "work_orders",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("search_text", sa.Text(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("site_key", sa.Text(), nullable=False),
        sa.Column("issue", sa.Text(), nullable=False),
        sa.Column("customer", sa.Text()),
        sa.Column("address", sa.Text()),
        sa.Column("timezone", sa.Text()),
        sa.Column("contact", sa.Text()),
        sa.Column("asset", sa.Text()),
        sa.Column("model", sa.Text()),
        sa.Column("serial", sa.Text()),
        sa.Column("warranty", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("priority", sa.Text(), server_default="normal", nullable=False),
        sa.Column("hold_reason", sa.Text()),
        sa.Column("nte", sa.BigInteger()),
        sa.Column("customer_po", sa.Text()),
        sa.Column("callback_of", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("closed_at", sa.DateTime(timezone=True)),
        sa.Column("imported_at", sa.DateTime(timezone=True)),
        sa.Column("description", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("number"),
    )
    op.create_index("ix_work_orders_key", "work_orders", ["key"])
    op.create_index("ix_work_orders_status", "work_orders", ["status", "id"])
    op.create_index("ix_work_orders_site_key", "work_orders", ["site_key"])
    op.create_table(
        "purchase_orders",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("work_order_id", sa.Integer()),
        sa.Column("vendor", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("currency", sa.Text(), nullable=False),
        sa.Column("shipping", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("tax", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("total", sa.BigInteger()),
        sa.Column("reason", sa.Text()),
        sa.Column("needed_by", sa.Date()),
        sa.Column("eta", sa.Date()),
        sa.Column("requested_by", sa.Text(), nullable=False),
        sa.Column("approved_by", sa.Text(), nullable=False),
        sa.Column("approved_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ordered_at", sa.DateTime(timezone=True)),
        sa.Column("received_at", sa.DateTime(timezone=True)),
        sa.Column("cancelled_at", sa.DateTime(timezone=True)),
        sa.Column("mail_state", sa.Text()),
        sa.Column("mail_to", sa.Text()),
        sa.Column("mail_due_at", sa.DateTime(timezone=True)),
        sa.Column("mail_problem", sa.Text()),
        sa.ForeignKeyConstraint(["work_order_id"], ["work_orders.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_purchase_orders_approved_at", "purchase_orders", ["approved_at"])
    op.create_index("ix_purchase_orders_mail_state", "purchase_orders", ["mail_state"])
    op.create_index("ix_purchase_orders_status", "purchase_orders", ["status"])
    op.create_index("ix_purchase_orders_work_order_id", "purchase_orders", ["work_order_id"])
    op.create_table(
        "stock_uses",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("work_order_id", sa.Integer(), nullable=False),
        sa.Column("part_id", sa.Integer(), nullable=False),
        sa.Column("quantity", sa.Integer(), nullable=False),
        sa.Column("unit_cost", sa.BigInteger()),
        sa.Column("unit_price", sa.BigInteger()),
        sa.Column("used_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["part_id"], ["parts.id"]),
        sa.ForeignKeyConstraint(["work_order_id"], ["work_orders.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_stock_uses_work_order_id", "stock_uses", ["work_order_id"])
    op.create_table(
        "time_off",
        sa.Column("technician_id", sa.Integer(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.ForeignKeyConstraint(["technician_id"], ["technicians.id"]),
        sa.PrimaryKeyConstraint("technician_id", "day"),
    )
    op.create_table(
        "visits",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("work_order_id", sa.Integer(), nullable=False),
        sa.Column("technician_id", sa.Integer()),
        sa.Column("starts_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ends_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("imported", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.ForeignKeyConstraint(["technician_id"], ["technicians.id"]),
        sa.ForeignKeyConstraint(["work_order_id"], ["work_orders.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_visits_ends_at", "visits", ["ends_at"])
    op.create_index("ix_visits_work_order_id", "visits", ["work_order_id"])
    op.create_table(
        "work_order_notes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("work_order_id", sa.Integer(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("written_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["work_order_id"], ["work_orders.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_work_order_notes_work_order_id", "work_order_notes", ["work_order_id"])
    op.create_table(
        "purchase_order_lines",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("purchase_order_id", sa.Integer(), nullable=False),
        sa.Column("part_id", sa.Integer()),
        sa.Column("part_number", sa.Text()),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("quantity", sa.Integer(), nullable=False),
        sa.Column("unit_cost", sa.BigInteger()),
        sa.Column("cost_source", sa.Text(), nullable=False),
        sa.Column("unit_price", sa.BigInteger()),
        sa.Column("received", sa.Integer(), server_default="0", nullable=False),
        sa.Column("actual_cost", sa.BigInteger()),
        sa.Column("received_at", sa.DateTime(timezone=True)),
        sa.Column("invoice", sa.Text()),
        sa.ForeignKeyConstraint(["part_id"], ["parts.id"]),
        sa.ForeignKeyConstraint(["purchase_order_id"], ["purchase_orders.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_purchase_order_lines_part_id", "purchase_order_lines", ["part_id"])
    op.create_index("ix_purchase_order_lines_purchase_order_id", "purchase_order_lines", ["purchase_order_id"])
