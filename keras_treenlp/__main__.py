"""`python -m keras_treenlp` is `treenlp`."""

from keras_treenlp.cli.main import main

if __name__ == "__main__":
    main()
