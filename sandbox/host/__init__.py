"""Code shared by the two providers that run on this machine: `local` and `unconfined`."""
