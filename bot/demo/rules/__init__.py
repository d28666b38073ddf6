"""A few rules in place of a model, so that the demo needs no key. It sees only what Gemini would be sent."""

from bot.demo.gemini import Prompt, Reply
from bot.demo.rules import guide
from bot.demo.rules.intents import respond, take_whoever_is_free
from bot.demo.rules.remarks import remark
from bot.demo.rules.thread import read_thread


def follow_rules(prompt: Prompt) -> Reply:
    if stage := guide.stage_of(prompt):
        return stage(prompt)
    thread = read_thread(prompt)
    return respond(thread) if thread.unanswered else take_whoever_is_free(thread) or remark(thread)
