"""What every source checkout shares. `project.py` says what a project's own module adds."""
