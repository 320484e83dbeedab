# The same as `--env farming` with no other flag.
format_version: 1
env: farming
