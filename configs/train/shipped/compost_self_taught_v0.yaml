# The run that made a frozen member of population_v0:test.
format_version: 1
env: compost
recipe: scratch
total_timesteps: 70_000_000
threads: 1
