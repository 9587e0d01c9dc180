"""One module for each layout of text. `formats` lists them, and tells which one a file has."""
