"""Reading what a training run logged: event files and result.json."""
