"""The machine: the cache of compiled code, threads, memory, signals and the disk."""
