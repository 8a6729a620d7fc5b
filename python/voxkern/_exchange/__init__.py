"""The protocols by which arrays pass between libraries."""
