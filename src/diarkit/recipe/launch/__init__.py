"""The launchers behind `--cmd`. They start once for every stage, so they import the standard library only."""
