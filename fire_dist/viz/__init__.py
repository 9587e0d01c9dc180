"""Pictures of fields: plots, and the explorer."""
