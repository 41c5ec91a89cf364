"""The options that the subcommands, the recipe and the scripts in local/ share."""
