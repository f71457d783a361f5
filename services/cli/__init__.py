"""The `askwho` command: one module for each subcommand."""
