"""What the claims `check`, `refactor` and `upgrade` have to show, beyond breaking no test."""
