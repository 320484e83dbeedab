"""The table that `huerta play`, `serve` and `replay` share."""
