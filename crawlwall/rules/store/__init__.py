"""Rules in MySQL: tables that people edit, and the immutable versions that jobs run."""
