"""The harness: what every algorithm gets. It imports no algorithm."""
