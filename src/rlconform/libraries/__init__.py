"""One folder for each library under test. Recipes go in, and jobs for a probe come out."""
