"""Formulas and reductions. `Image` imports the operators, so this file imports nothing."""
