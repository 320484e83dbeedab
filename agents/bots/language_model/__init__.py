"""A language model as a bot."""

from agents.bots.language_model.bot import NAME, LanguageModel, without_delivery  # noqa: F401
