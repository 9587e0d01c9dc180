"""Speed measurements. They print the tables of docs/performance.md."""
