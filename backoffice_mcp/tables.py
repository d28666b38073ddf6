"""The back office's tables. Money is in hundredths of the currency, and NULL means unknown. Times are UTC."""

from datetime import UTC, datetime
from enum import StrEnum

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
    true,
)


class JobStatus(StrEnum):
    UNSCHEDULED = "unscheduled"
    SCHEDULED = "scheduled"
    IN_PROGRESS = "in_progress"
    ON_HOLD = "on_hold"
    COMPLETED = "completed"
    CANCELLED = "cancelled"


class VisitStatus(StrEnum):
    SCHEDULED = "scheduled"
    DONE = "done"
    CANCELLED = "cancelled"


class OrderStatus(StrEnum):
    APPROVED = "approved"  # Issued, but as far as anyone knows the vendor has not been told.
    ORDERED = "ordered"
    PARTLY_RECEIVED = "partly_received"
    RECEIVED = "received"
    CANCELLED = "cancelled"


class MailState(StrEnum):
    QUEUED = "queued"  # Provably not sent yet, so safe to try.
    SENDING = "sending"  # May have left. Never tried again.
    SENT = "sent"
    FAILED = "failed"
    UNKNOWN = "unknown"


CLOSED_JOBS = (JobStatus.COMPLETED, JobStatus.CANCELLED)
OPEN_JOBS = tuple(status for status in JobStatus if status not in CLOSED_JOBS)
OPEN_ORDERS = (OrderStatus.APPROVED, OrderStatus.ORDERED, OrderStatus.PARTLY_RECEIVED)


class Moment(TypeDecorator[datetime]):
    """An aware datetime on both databases. SQLite would otherwise drop the offset."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


metadata = MetaData()

work_orders = Table(
    "work_orders",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("number", Text, nullable=False, unique=True),  # "WO-1044", or an imported id exactly as it came.
    Column("key", Text, nullable=False, index=True),  # names.job_key(number)
    Column("status", Text, nullable=False),
    Column("search_text", Text, nullable=False),  # names.job_search_text(row); see word_index.py
    Column("site", Text, nullable=False),
    Column("site_key", Text, nullable=False, index=True),  # names.fold(site)
    Column("issue", Text, nullable=False),
    Column("customer", Text),
    Column("address", Text),
    Column("timezone", Text),  # The site's IANA zone, where it is not the company's.
    Column("contact", Text),
    Column("asset", Text),
    Column("model", Text),
    Column("serial", Text),
    Column("warranty", Boolean, nullable=False, server_default=false()),
    Column("priority", Text, nullable=False, server_default="normal"),  # low, normal, urgent or emergency
    Column("hold_reason", Text),  # parts, approval or customer
    Column("nte", BigInteger),  # The customer's cap on what is billed.
    Column("customer_po", Text),
    Column("callback_of", Text),  # The earlier job's number.
    Column("created_at", Moment, nullable=False),
    Column("closed_at", Moment),
    Column("imported_at", Moment),
    Column("description", Text),
    Index("ix_work_orders_status", "status", "id"),
)

notes = Table(
    "work_order_notes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("work_order_id", ForeignKey("work_orders.id"), nullable=False, index=True),
    Column("author", Text, nullable=False),
    Column("written_at", Moment, nullable=False),
    Column("text", Text, nullable=False),
)

technicians = Table(
    "technicians",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("external_id", Text, unique=True),
    Column("name", Text, nullable=False),
    Column("key", Text, nullable=False, index=True),  # names.fold(name)
    Column("aliases", Text),  # Separated by commas, as skills are.
    Column("skills", Text),
    Column("hours", Text),  # As "Mon-Fri 08:00-17:00", where they are not the company's.
    Column("email", Text),
    Column("phone", Text),
    Column("active", Boolean, nullable=False, server_default=true()),
)

visits = Table(
    "visits",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("work_order_id", ForeignKey("work_orders.id"), nullable=False, index=True),
    Column("technician_id", ForeignKey("technicians.id")),  # An imported visit may have nobody on it.
    Column("starts_at", Moment, nullable=False),
    Column("ends_at", Moment, nullable=False, index=True),
    Column("status", Text, nullable=False),
    Column("imported", Boolean, nullable=False, server_default=false()),
)

time_off = Table(
    "time_off",
    metadata,
    Column("technician_id", ForeignKey("technicians.id"), primary_key=True),
    Column("day", Date, primary_key=True),
)

parts = Table(
    "parts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("external_id", Text, unique=True),
    Column("number", Text, index=True),  # Optional, and not unique: two vendors may sell one part.
    Column("name", Text, nullable=False),
    Column("search_text", Text, nullable=False),  # names.part_search_text(row)
    Column("unit", Text),
    Column("cost", BigInteger),
    Column("price", BigInteger),
    Column("vendor", Text),
    Column("on_hand", Integer),  # NULL: not counted.
    Column("imported_at", Moment),
)

stock_uses = Table(
    "stock_uses",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("work_order_id", ForeignKey("work_orders.id"), nullable=False, index=True),
    Column("part_id", ForeignKey("parts.id"), nullable=False),
    Column("quantity", Integer, nullable=False),  # Negative: put back.
    Column("unit_cost", BigInteger),
    Column("unit_price", BigInteger),
    Column("used_at", Moment, nullable=False),
)

purchase_orders = Table(
    "purchase_orders",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),  # 2001 is "PO-2001".
    Column("work_order_id", ForeignKey("work_orders.id"), index=True),  # NULL: for stock.
    Column("vendor", Text, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("currency", Text, nullable=False),
    Column("shipping", BigInteger, nullable=False, server_default="0"),
    Column("tax", BigInteger, nullable=False, server_default="0"),
    Column("total", BigInteger),  # As approved, with shipping and tax.
    Column("reason", Text),
    Column("needed_by", Date),
    Column("eta", Date),
    Column("requested_by", Text, nullable=False),
    Column("approved_by", Text, nullable=False),
    Column("approved_at", Moment, nullable=False, index=True),
    Column("ordered_at", Moment),
    Column("received_at", Moment),
    Column("cancelled_at", Moment),
    Column("mail_state", Text, index=True),  # NULL: not for e-mailing.
    Column("mail_to", Text),
    Column("mail_due_at", Moment),  # When to give up on a mail that is still queued or sending.
    Column("mail_problem", Text),
)

order_lines = Table(
    "purchase_order_lines",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("purchase_order_id", ForeignKey("purchase_orders.id"), nullable=False, index=True),
    Column("part_id", ForeignKey("parts.id"), index=True),  # NULL: not in the catalogue.
    Column("part_number", Text),
    Column("name", Text, nullable=False),
    Column("quantity", Integer, nullable=False),
    Column("unit_cost", BigInteger),
    Column("cost_source", Text, nullable=False),  # catalogue or typed
    Column("unit_price", BigInteger),
    Column("received", Integer, nullable=False, server_default="0"),
    Column("actual_cost", BigInteger),  # For all units received so far.
    Column("received_at", Moment),  # The latest delivery.
    Column("invoice", Text),
)

# Every write: who asked for what, and the answer that a repeat of its key gets.
writes = Table(
    "backoffice_writes",
    metadata,
    Column("key", Text, primary_key=True),
    Column("tool", Text, nullable=False),
    Column("arguments", JSON, nullable=False),
    Column("requested_by", Text, nullable=False),
    Column("written_at", Moment, nullable=False),
    Column("result", JSON, nullable=False),
)
