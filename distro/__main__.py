"""`python -m distrolearn`."""

from distrolearn.cli import main

if __name__ == "__main__":
    main()
