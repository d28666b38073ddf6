"""Every tool, and the token that it takes."""

from backoffice_mcp.tool import Scope, Tool
from backoffice_mcp.tools.job_changes import create_work_order, update_work_order
from backoffice_mcp.tools.job_lookup import lookup_work_order
from backoffice_mcp.tools.job_search import search_work_orders
from backoffice_mcp.tools.ordering import order_part, quote_part
from backoffice_mcp.tools.receiving import receive_parts, update_purchase_order
from backoffice_mcp.tools.schedule import get_schedule, set_time_off
from backoffice_mcp.tools.stock import search_parts, use_stock
from backoffice_mcp.tools.tracking import list_purchase_orders, lookup_purchase_order
from backoffice_mcp.tools.visits import cancel_visit, schedule_visit

TOOLS = {
    tool.name: tool
    for tool in (
        Tool(search_work_orders, Scope.READ),
        Tool(lookup_work_order, Scope.READ),
        Tool(get_schedule, Scope.READ),
        Tool(search_parts, Scope.READ),
        Tool(list_purchase_orders, Scope.READ),
        Tool(lookup_purchase_order, Scope.READ),
        Tool(quote_part, Scope.READ),
        Tool(create_work_order, Scope.WRITE),
        Tool(update_work_order, Scope.WRITE),
        Tool(schedule_visit, Scope.WRITE),
        Tool(cancel_visit, Scope.WRITE),
        Tool(set_time_off, Scope.WRITE),
        Tool(use_stock, Scope.WRITE),
        Tool(update_purchase_order, Scope.WRITE),
        Tool(receive_parts, Scope.WRITE),
        Tool(order_part, Scope.SPEND),
    )
}
