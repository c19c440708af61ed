"""`python -m bqtools`."""

from bqtools.cli import main

main(prog_name="bqtools")
