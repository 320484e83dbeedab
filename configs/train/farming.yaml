# The same as `--env farming` with no other flag.
format_version: 2
env: farming
