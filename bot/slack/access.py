"""Who is let in, and where. Every door asks here: mention, DM, command, button, modal and Home tab."""

import asyncio

from agent.errors import Refused
from agent.records import Json, Person
from bot.settings import Config
from bot.slack.directory import SlackDirectory


class Access:
    def __init__(self, config: Config, directory: SlackDirectory) -> None:
        self._config, self._directory = config, directory

    async def admit(self, user: str, channel: str | None, shared: bool | None = None) -> Person:
        """Enough to click: the gate then checks who may decide. `shared` saves a lookup if an event says."""
        good, place_problem = await asyncio.gather(
            self._directory.in_good_standing(user), self.problem_with(channel, shared)
        )
        if not good:
            raise Refused("I work only for full members of this workspace. An admin can add you to `dispatchers`.")
        if place_problem:
            raise Refused(place_problem)
        return await self._directory.person(user)

    async def require_dispatcher(self, person: Person) -> None:
        if self._config.dispatchers and person.id not in await self._directory.members(self._config.dispatchers):
            raise Refused("Only dispatchers may ask me. An admin can add you to `dispatchers` in my config.")

    async def require_staff(self, person: Person) -> None:
        """Requests are the business of those who ask and of those who decide."""
        if self._config.dispatchers and not await self.levels(person):
            await self.require_dispatcher(person)

    async def levels(self, person: Person) -> list[int]:
        """The places in the policy's rules at which a person is an approver."""
        rules = enumerate(self._config.policy.rules)
        return [level for level, rule in rules if person.id in await self._directory.members(rule.approvers)]

    async def problem_with(self, channel: str | None, shared: bool | None = None) -> str | None:
        listed = self._config.channels
        if channel is None or channel.startswith("D") or channel in (listed or []):
            return None
        if listed is not None and channel != self._config.policy.channel:
            return "I do not work in this channel. Message me directly, or have it added to `channels` in my config."
        if shared is None:
            if (info := await self._directory.channel(channel)) is None:
                return "I cannot see this channel. Invite me to it, or use me in a direct message."
            shared = is_shared(info)
        if shared:
            return (
                "This channel is shared with another organisation, so I keep out. An admin can list it in `channels`."
            )
        return None


def is_shared(channel: Json) -> bool:
    """With another organisation, or about to be."""
    return bool(channel.get("is_ext_shared") or channel.get("is_pending_ext_shared"))
