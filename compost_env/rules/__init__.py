"""The rules, as compiled functions over one state."""
