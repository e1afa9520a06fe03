"""Many alternatives as one pattern that reads shared beginnings once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence


def alternatives(sequences: Iterable[Sequence[str]]) -> str:
    """A pattern for any one of the sequences, each a list of pattern atoms."""
    return _branch(list(sequences), 0) or "(?:)"


def _branch(sequences: list[Sequence[str]], depth: int) -> str:
    if not sequences:
        return "(?!)"
    shared = ""
    while True:
        by_atom: defaultdict[str, list[Sequence[str]]] = defaultdict(list)
        for sequence in sequences:
            by_atom[sequence[depth] if depth < len(sequence) else ""].append(sequence)
        depth += 1
        if len(by_atom) > 1:
            break
        [atom] = by_atom
        if not atom:
            return shared
        shared += atom
    # Branches are tried in turn, so single characters with the same continuation become one class.
    classes: defaultdict[str, str] = defaultdict(str)
    branches = []
    for atom, group in by_atom.items():
        rest = _branch(group, depth) if atom else ""
        if len(atom) == 1 and atom.isalnum():
            classes[rest] += atom
        else:
            branches.append(atom + rest)
    branches += [(f"[{c}]" if len(c) > 1 else c) + rest for rest, c in classes.items()]
    return f"{shared}(?:{'|'.join(branches)})"
