"""The service that turns webhook deliveries into pull requests: admit, queue, run, publish."""
