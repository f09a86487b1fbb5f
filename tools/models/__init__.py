"""Whole models of any kind: find one, try the ways to convert it, and say why one fails."""
