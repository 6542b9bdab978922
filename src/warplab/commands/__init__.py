"""One module for each thing that the `warplab` command does."""
