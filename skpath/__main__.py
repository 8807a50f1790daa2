"""``python -m skpath`` is the `skpath` command."""

from skpath._cli import main

if __name__ == "__main__":
    main()
