from search_spaces import SPACES, Choice, Range, Space

SPACE = Space(
    "wider",
    SPACES["apn_lw_jrl"].defaults.set({"encoder.filters": 400}),
    {"optimizer.lr": Range(0.05, 0.5, log=True), "loss.triplets": Choice(("sample", "prototype"))},
)
