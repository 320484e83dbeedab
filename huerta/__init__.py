"""The `huerta` command and the browser table. Importing this registers the games."""

from huerta.registry import register

register()
