"""The browser table. Its routes serve its own page, and are not a public interface."""
