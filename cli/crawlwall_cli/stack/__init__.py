"""The local stack: one module per service, run by supervisord on loopback."""
