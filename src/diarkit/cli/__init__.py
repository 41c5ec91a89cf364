"""What the subcommands, the recipe and the scripts in local/ share: options, and resuming a folder."""
