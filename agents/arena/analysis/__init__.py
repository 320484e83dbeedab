"""What played games show: luck, costly moves, timelines and behaviour."""
