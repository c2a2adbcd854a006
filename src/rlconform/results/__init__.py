"""What becomes of verdicts: the result file, expectations, diff, bisection and the report."""

from rlconform.core import moved

__getattr__ = moved.attributes_of(__name__)
