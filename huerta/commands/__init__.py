"""The `huerta` command's subcommands, one file each, and the flags that they share."""
