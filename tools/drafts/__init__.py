"""Drafts: code for every stage, printed from an op's definition with no model."""
