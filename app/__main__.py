"""`python -m peaktower.app` is the `peaktower` command."""

from peaktower.app.cli import main

if __name__ == "__main__":
    main()
