"""`python -m lexadapt`."""

from lexadapt.cli.main import main

main()
