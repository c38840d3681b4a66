"""From a delivery to a pull request: admit, queue, run, publish."""
