"""Texts, the spans in them, and tag schemes."""

from nerle.document.spans import Document, Entity

__all__ = ["Document", "Entity"]
