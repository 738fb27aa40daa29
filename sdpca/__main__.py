"""``python -m sdpca``."""

from sdpca.cli import main

raise SystemExit(main())
