# An autoscaling cluster on AWS. docs/cluster.md says what to fill in, and what has been tried.
cluster_name: fire-dist
max_workers: 24
idle_timeout_minutes: 2

provider:
  type: aws
  region: us-west-2
  availability_zone: us-west-2a # between zones, every merge of the table would be billed
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: { CPU: 0 } # it runs the driver, and no task
    node_config:
      InstanceType: m6i.xlarge
      ImageId: &image ami-FILL-IN # Ray's default, Ubuntu 18.04, is too old for torch
      IamInstanceProfile: { Name: fire-dist-head } # with both policies in deploy/
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: { VolumeSize: 200, VolumeType: gp3 }
  cpu: # preprocessing and evaluation
    min_workers: 0
    max_workers: 16
    resources: { CPU: 16 }
    node_config:
      InstanceType: m6i.4xlarge
      ImageId: *image
      InstanceMarketOptions: &spot { MarketType: spot }
      IamInstanceProfile: &bucket { Name: fire-dist-worker } # with deploy/aws-bucket.json
      BlockDeviceMappings: *disk
  gpu: # training
    min_workers: 0
    max_workers: 8
    resources: { CPU: 8, GPU: 1 }
    labels: { fire-dist/role: training } # so no other task starts one
    node_config:
      InstanceType: g6.2xlarge
      ImageId: *image
      InstanceMarketOptions: *spot
      IamInstanceProfile: *bucket
      BlockDeviceMappings: *disk

# Run `ray up` in the project's folder. The storage that nodes share is the bucket that the job's --out names.
file_mounts:
  ~/fire-dist: .
rsync_filter: [.gitignore]
rsync_exclude: ["**/.git", "**/.git/**"]

# These replace Ray's defaults, which install a nightly build and open the dashboard to the network.
# Ray needs the same Python on all nodes, down to its patch version.
setup_commands:
  - test -x ~/.local/bin/uv || PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --user uv # as Ubuntu 24.04 asks
  - test -d ~/venv || (~/.local/bin/uv venv --python 3.11.14 ~/venv && echo 'export PATH=~/venv/bin:$PATH' >> ~/.bashrc)
  - ~/.local/bin/uv pip install --python ~/venv 'ray==2.61.0' 'torch==2.13.0' --editable "$HOME/fire-dist[aws]"
head_setup_commands: []
worker_setup_commands: []

# `ray job stop` would leave only 3 s for a checkpoint.
head_start_ray_commands:
  - >-
    ulimit -n 65536; cd ~/fire-dist; export RAY_JOB_STOP_WAIT_TIME_S=120;
    ray start --head --port=6379 --num-cpus=0 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
