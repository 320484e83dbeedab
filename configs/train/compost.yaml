# The same as `--env compost` with no other flag.
format_version: 3
env: compost
