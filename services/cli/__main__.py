"""`python -m askwho.services.cli`, by which askwho starts its own commands."""

import sys

from askwho.services.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
