"""Trying each real connection, and saying how to mend what fails. It changes nothing that lasts."""
