"""Judges what an algorithm has learnt, against answers that are known beforehand."""
