"""One module for each layout of text. `formats` lists them, and detects which one a file has."""
