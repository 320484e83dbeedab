"""Many games in one array: batches, the simulator, and the views that bots get."""
