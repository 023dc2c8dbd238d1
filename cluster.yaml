# Relatune on AWS: a CPU head, and spot GPU workers that scale from zero. docs/how-to/cluster.md is the walk-through.
# Replace each CHANGE-ME value with the output of that name from the stack in cluster/aws-stack.yaml.
cluster_name: relatune
max_workers: 8
upscaling_speed: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false  # `ray down` terminates the machines; by default it only stops them

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311-cpu  # torch brings its own CUDA, and the host gives the driver
  container_name: relatune
  run_options:
    - --ulimit nofile=65536:65536
    - --env AWS_DEFAULT_REGION=us-west-2  # as provider.region
    - --env RAY_USAGE_STATS_ENABLED=0
    - --env MLFLOW_DISABLE_TELEMETRY=true
    - --env MLFLOW_MODEL_CATALOG_URI=
  worker_run_options:
    - --env NVIDIA_VISIBLE_DEVICES=all
    - --env NVIDIA_DRIVER_CAPABILITIES=compute,utility
  head_run_options:
    - --volume /mnt/relatune:/relatune
    - --env RELATUNE_HOME=/relatune/runs
    - --env RELATUNE_CACHE=/relatune/cache
    - --env RELATUNE_STORAGE=s3://CHANGE-ME-Bucket/checkpoints
    - --env RELATUNE_DATA=fewrel
    - --env RELATUNE_WORKERS=2
    - --env RELATUNE_GPUS_PER_WORKER=1
    - --env RELATUNE_CONCURRENT=4  # max_workers / RELATUNE_WORKERS
    - --env RAY_ADDRESS=auto
    - --env RELATUNE_JOB_SERVER=http://127.0.0.1:8265
    - --env MLFLOW_TRACKING_URI=http://127.0.0.1:5000

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # it drives trials, and trains none
    node_config:
      InstanceType: m6i.xlarge
      IamInstanceProfile: {Name: CHANGE-ME-HeadProfile}
      <<: &machine
        # The host gives only Docker and NVIDIA's driver. All else is in the pinned image.
        ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-22.04/latest/ami-id
        SubnetIds: [CHANGE-ME-Subnet]
        SecurityGroupIds: [CHANGE-ME-SecurityGroup]  # Ray's own group would open SSH to the world
        MetadataOptions: {HttpTokens: required, HttpPutResponseHopLimit: 2}
        BlockDeviceMappings:
          - DeviceName: /dev/sda1
            Ebs: {VolumeSize: 150, VolumeType: gp3, DeleteOnTermination: true}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1}
    node_config: &worker
      InstanceType: g5.xlarge
      IamInstanceProfile: {Name: CHANGE-ME-WorkerProfile}
      InstanceMarketOptions: {MarketType: spot}
      SubnetIds: [CHANGE-ME-WorkerSubnets]  # tried in turn, since a zone may have no spot machines
      <<: *machine
  other_gpu:  # for when there is none of the first type
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1}
    node_config: {InstanceType: g6.xlarge, <<: *worker}
  # A trial's workers share a machine where they fit, which makes their exchange of gradients much faster.
  # For machines of four GPUs, give both types above `resources: {CPU: 48, GPU: 4}`, the instance types g5.12xlarge and
  # g6.12xlarge, and a quarter of each `max_workers`.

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

# On the host. The file system holds the registry and the journals, and outlives the cluster.
initialization_commands:
  - command -v mount.nfs4 || sudo apt-get -o DPkg::Lock::Timeout=600 install -y nfs-common
  - sudo mkdir -p /mnt/relatune
  - mountpoint -q /mnt/relatune || sudo mount -t nfs4 -o nfsvers=4.1,hard,noresvport CHANGE-ME-FileSystem:/ /mnt/relatune
  - sudo chown 1000 /mnt/relatune  # the image's user
  # Under systemd's cgroup driver, a container loses its GPU when the host runs `systemctl daemon-reload`.
  - >-
    sudo docker info --format '{{.CgroupDriver}}' | grep -q cgroupfs ||
    (sudo python3 -c "import json, pathlib; file = pathlib.Path('/etc/docker/daemon.json');
    file.write_text(json.dumps(json.loads(file.read_text() if file.exists() else '{}')
    | {'exec-opts': ['native.cgroupdriver=cgroupfs']}))" && sudo systemctl restart docker)
  # These commands run only when this file or the code has changed. An old container would keep its settings and files.
  - sudo docker rm --force relatune || true

# Not `setup_commands`, which a worker would run twice.
setup_commands: []
head_setup_commands: &setup
  - cd ~/relatune && pip install -c constraints.txt ".[s3,spacy]" && pip install --force-reinstall --no-deps .
worker_setup_commands: *setup

head_start_ray_commands:
  - bash ~/relatune/cluster/start-mlflow "${RELATUNE_STORAGE%/*}/artifacts"
  - ray stop
  - ray start --disable-usage-stats --head --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --disable-usage-stats --address=$RAY_HEAD_IP:6379
