"""Published results as tables, Markdown, CSV and plots."""
