"""One module per group of commands. Each imports its work inside the command, so that --help stays quick."""
