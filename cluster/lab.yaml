# Relatune on a lab's own machines: `ray up cluster/lab.yaml`, from the checkout. docs/how-to/cluster.md is the walk-through.
# Each machine needs Python 3.11, rsync, your SSH key, and one folder that all of them mount at the same path.
cluster_name: relatune-lab

provider:
  type: local
  head_ip: CHANGE-ME-Head
  worker_ips: [CHANGE-ME-Workers]

auth:
  ssh_user: CHANGE-ME-User
  ssh_private_key: ~/.ssh/id_ed25519

# Not the whole checkout: `ray up` reads every file that it mounts, and would read .venv.
file_mounts:
  ~/relatune/platform: platform
  ~/relatune/relatune: relatune
  ~/relatune/search_spaces: search_spaces
  ~/relatune/trainables: trainables
  ~/relatune/cluster: cluster
  ~/relatune/pyproject.toml: pyproject.toml
  ~/relatune/constraints.txt: constraints.txt
  ~/relatune/zz_relatune.pth: zz_relatune.pth
  ~/relatune/README.md: README.md
rsync_exclude: ["**/__pycache__"]
rsync_filter: []

# Not `setup_commands`, which a worker would run twice.
setup_commands: []
head_setup_commands: &setup
  - >-
    printf '%s\n'
    'source ~/relatune-venv/bin/activate'
    'export RELATUNE_HOME=~/relatune-runs'
    'export RELATUNE_STORAGE=CHANGE-ME-SharedFolder'
    'export RELATUNE_DATA=fewrel'
    'export RELATUNE_WORKERS=1'
    'export RELATUNE_GPUS_PER_WORKER=1'
    'export RAY_ADDRESS=auto RELATUNE_JOB_SERVER=http://127.0.0.1:8265'
    'export MLFLOW_TRACKING_URI=http://127.0.0.1:5000'
    'export RAY_USAGE_STATS_ENABLED=0 MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI='
    > ~/relatune.env
  - test -d ~/relatune-venv || python3.11 -m venv ~/relatune-venv
  # `ray exec` and `ray down` find Ray and these settings through ~/.bashrc.
  - grep -qF relatune.env ~/.bashrc || echo 'source ~/relatune.env' >> ~/.bashrc
  - cd ~/relatune && pip install -c constraints.txt ".[spacy]" && pip install --force-reinstall --no-deps .
worker_setup_commands: *setup

head_start_ray_commands:
  - bash ~/relatune/cluster/start-mlflow "$RELATUNE_HOME/artifacts"
  - ray stop
  # Version 2 of the autoscaler counts the head as a worker, and so leaves one machine unused.
  - >-
    RAY_enable_autoscaler_v2=0
    ray start --disable-usage-stats --head --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --disable-usage-stats --address=$RAY_HEAD_IP:6379
