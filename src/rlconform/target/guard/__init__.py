"""Keeps the user's files as they were: saves each before a run changes it, and puts it back."""
