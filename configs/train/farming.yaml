# The same as `--env farming` with no other flag.
format_version: 3
env: farming
