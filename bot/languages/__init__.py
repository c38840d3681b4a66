"""Language support, with one folder for each language."""
