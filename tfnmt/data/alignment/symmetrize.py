"""Joins the links of the two directions."""

Link = tuple[int, int]  # (source position, target position)

_NEIGHBOURS = [(-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)]


def symmetrize(forward: set[Link], reverse: set[Link], method: str) -> set[Link]:
    """`forward` has at most one link for each target token, `reverse` for each source token."""
    if method == "grow-diag-final-and":
        return grow_diag_final_and(forward, reverse)
    return {"intersection": forward & reverse, "forward": forward, "reverse": reverse}[method]


def grow_diag_final_and(forward: set[Link], reverse: set[Link]) -> set[Link]:
    """Starts from the links that both have, and adds links that only one has.

    First come those that touch a chosen link and have a free token; then those with both free.
    """
    links = forward & reverse
    sources, targets = {i for i, _ in links}, {j for _, j in links}

    def add(i: int, j: int) -> None:
        links.add((i, j))
        sources.add(i)
        targets.add(j)

    candidates = sorted(forward ^ reverse)
    size = -1
    while size != len(links):
        size = len(links)
        for i, j in candidates:
            free = i not in sources or j not in targets
            if free and any((i + di, j + dj) in links for di, dj in _NEIGHBOURS):
                add(i, j)
    for i, j in [*sorted(forward), *sorted(reverse)]:
        if i not in sources and j not in targets:
            add(i, j)
    return links
