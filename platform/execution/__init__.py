"""Ray: its start, its jobs, and the executor that runs trials on it.

Ray reads some of its settings when it is imported, so they are set here, unless the user has set them.
"""

import os

_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # or `fit` returns normally after Ctrl-C
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # the journal is the record
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",  # and Tune's snapshots, which grow with every trial, are never read
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
}
if os.environ.get("RAY_ADDRESS", "local") in ("", "local"):
    _SETTINGS["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # or Ray finds its address by a route to 8.8.8.8

for _name, _value in _SETTINGS.items():
    os.environ.setdefault(_name, _value)
