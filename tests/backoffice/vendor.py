"""A vendor's real SMTP server, on loopback."""

import asyncio
import email
import email.policy
from contextlib import asynccontextmanager

from aiosmtpd.smtp import SMTP, AuthResult


class Vendor:
    """A mail server that can stall, refuse or hang up at either step."""

    def __init__(self):
        self.inbox, self.logins, self.trouble = [], [], {}
        self.stalled, self.resume = asyncio.Event(), asyncio.Event()

    def authenticate(self, server, session, envelope, mechanism, login):
        self.logins.append(login.password)
        return AuthResult(success=login.password == b"p@ss/word", handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return await self.answer("RCPT", server)

    async def handle_DATA(self, server, session, envelope):
        if not self.trouble.get("DATA", "").startswith(("4", "5")):
            self.inbox.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return await self.answer("DATA", server)

    async def answer(self, step, server):
        trouble = self.trouble.pop(step, "")
        if trouble == "stall":
            self.stalled.set()
            await self.resume.wait()
        if trouble == "hang up":
            server.transport.abort()
        return trouble if trouble[:1].isdigit() else "250 OK"


@asynccontextmanager
async def a_vendor():
    vendor = Vendor()
    options = {"hostname": "localhost", "authenticator": vendor.authenticate, "auth_require_tls": False}
    async with await asyncio.get_running_loop().create_server(lambda: SMTP(vendor, **options), "127.0.0.1") as server:
        vendor.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        vendor.url = f"smtp://buyer:p%40ss%2Fword@{vendor.address}"
        yield vendor
