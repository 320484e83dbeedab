# The run that made a frozen member of population_v0:test.
format_version: 1
env: farming
recipe: scratch
seed: 7
threads: 1
