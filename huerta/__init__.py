"""The `huerta` command."""
