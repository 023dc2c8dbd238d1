"""`reproduce`: the runs behind a paper's tables and figures."""
