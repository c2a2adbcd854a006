"""Checks: plain functions from facts to a judgement, shared by the suites and the CLI."""
