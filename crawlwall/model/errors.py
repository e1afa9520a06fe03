"""The errors that users see as a message and never as a stack trace."""


class CrawlwallError(Exception):
    """Something failed, and the message says what and how to fix it. Exit status 1."""


class UsageError(CrawlwallError):
    """An option or setting is wrong. Exit status 2."""
