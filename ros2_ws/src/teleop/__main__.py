"""`python -m teleop`, for starting a verb with this very Python."""

import sys

from teleop.cli.main import main

sys.exit(main())
