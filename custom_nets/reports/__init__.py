"""Overlays, tables and the HTML pages."""
