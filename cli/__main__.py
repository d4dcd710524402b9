import sys
from pathlib import Path

if __name__ == "__main__":
    # `python -m` puts the working folder first on the import path, and it may be a stranger's.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != Path.cwd()]

    from tidqn.cli.main import main

    main()
