"""The explorer: a page on 127.0.0.1 for browsing fields, and reading and correcting senses."""
