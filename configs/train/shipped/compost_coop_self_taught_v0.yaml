# The run that made a frozen member of population_v0:test.
format_version: 1
env: compost
recipe: scratch
options: {mode: coop, predator: random}
total_timesteps: 4_000_000
seed: 7
threads: 1
