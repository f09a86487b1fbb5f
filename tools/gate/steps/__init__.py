"""Scripts for the sandboxed worker. Each is a mode of `jobs.run`, with a function `run(task, path)`."""
