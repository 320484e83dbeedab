# The same as `--env compost` with no other flag.
format_version: 2
env: compost
