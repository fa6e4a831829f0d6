"""Entities as HTML: one rendering for files, notebooks and the web page."""

from nerle.display.markup import HighlightedEntities, highlight, page

__all__ = ["HighlightedEntities", "highlight", "page"]
