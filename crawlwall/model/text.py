"""Text from logs and users, made safe to show."""


def printable(text: str) -> str:
    """Spell out control and invisible characters, so they cannot steer a terminal or a reader."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
