"""Relaxing a statement about matrices of any size to statements about a few scalars. Nothing here searches."""
