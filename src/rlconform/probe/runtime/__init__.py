"""The probe's server, and what any operation needs: loading, errors and a clean slate."""
