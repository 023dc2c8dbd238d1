"""The interrupted CNN search's space. Its defaults learn slowly, so the trial after them leads."""

from search_spaces import SPACES, Choice, Range, Space

SPACE = Space(
    "adam",
    SPACES["apn_lw_jrl"].defaults.set({"optimizer.kind": "adamw", "optimizer.lr": 0.002}),
    {
        "optimizer.lr": Range(0.002, 0.3, log=True),
        "episodes.queries": Range(3, 5),
        "optimizer.schedule": Choice(("linear", "step")),
    },
)
