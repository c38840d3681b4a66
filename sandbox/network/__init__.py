"""The rules for what a sandbox may reach, and the proxy on the host that enforces them."""
