"""The parts of `speed.py`. Each prints Markdown tables."""
