"""Reading what the steps of CI install and run, through task runners such as tox."""
