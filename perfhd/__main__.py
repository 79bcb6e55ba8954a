"""`python -m perfhd` is the `perfhd` command."""

import sys

from perfhd.cli import main

sys.exit(main())
