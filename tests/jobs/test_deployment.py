"""The files in deploy/, against the code of Ray that reads or needs them."""

import inspect
import json
import re
import shlex
from fnmatch import fnmatch
from pathlib import Path

import boto3
import yaml
from botocore.client import BaseClient

from fire_dist.storage import shard_cache
from jobs.commands.training import train
from jobs.engines import nodes
from jobs.engines.placement import NodeType


def allowed(policy):
    statements = json.loads(Path(f"deploy/{policy}.json").read_text())["Statement"]
    actions = [statement["Action"] for statement in statements]
    return [each for some in actions for each in ([some] if isinstance(some, str) else some)]


def test_the_head_may_do_what_ray_s_autoscaler_does(s3, monkeypatch):
    from ray.autoscaler._private.aws.node_provider import AWSNodeProvider

    iam = boto3.client("iam")
    iam.create_role(
        RoleName="fire-dist-worker",
        AssumeRolePolicyDocument=Path("deploy/aws-trust.json").read_text(),
    )
    iam.create_instance_profile(InstanceProfileName="fire-dist-worker")
    for name in "aws-bucket", "aws-head":  # the server refuses a malformed policy
        iam.create_policy(PolicyName=name, PolicyDocument=Path(f"deploy/{name}.json").read_text())
    config = yaml.safe_load(Path("ray_cluster.yaml").read_text())
    ec2 = boto3.client("ec2", config["provider"]["region"])
    filled_in = {
        "ImageId": "ami-1",
        "SubnetIds": [ec2.describe_subnets()["Subnets"][0]["SubnetId"]],
    }

    calls, call = set(), BaseClient._make_api_call

    def recorded(client, operation, arguments):
        calls.add(f"{client.meta.service_model.service_name}:{operation}")
        return call(client, operation, arguments)

    monkeypatch.setattr(BaseClient, "_make_api_call", recorded)
    provider = AWSNodeProvider(config["provider"], config["cluster_name"])
    provider.create_node(config["available_node_types"]["gpu"]["node_config"] | filled_in, {}, 1)
    (node,) = provider.non_terminated_nodes({})
    provider.set_node_tags(node, {"ray-node-status": "up-to-date"})
    provider.terminate_nodes([node])
    assert {"ec2:RunInstances", "ec2:CreateTags", "ec2:TerminateInstances"} <= calls
    for made in *calls, "iam:PassRole":
        assert any(fnmatch(made, action) for action in allowed("aws-head")), made


def test_the_ray_job_tells_the_job_what_ray_s_autoscaler_will_start(tmp_path):
    from ray.autoscaler._private.kuberay.autoscaling_config import (
        _derive_autoscaling_config_from_ray_cr as as_the_autoscaler_reads,
    )

    config_map, job = yaml.safe_load_all(Path("deploy/rayjob.yaml").read_text())
    cluster = {"metadata": {"name": "a", "namespace": "b"}, "spec": job["spec"]["rayClusterSpec"]}
    config = as_the_autoscaler_reads(cluster)
    (tmp_path / "theirs").write_text(json.dumps(config))
    (tmp_path / "ours").write_text(config_map["data"]["nodes.yaml"])
    theirs, ours = (nodes.read_cluster_file(tmp_path / name) for name in ("theirs", "ours"))
    assert theirs == [NodeType(0, 0, 1), *ours]

    on_aws = yaml.safe_load(Path("ray_cluster.yaml").read_text())
    labels = [each["available_node_types"]["gpu"]["labels"] for each in (config, on_aws)]
    assert labels == [{"fire-dist/role": "training"}] * 2
    arguments = shlex.split(job["spec"]["entrypoint"])[3:]
    assert train.make_context("train", arguments).params["workers"] == "2:8"


def test_all_nodes_have_one_python_disk_and_time_to_stop():
    from ray.dashboard.modules.job import job_supervisor

    image, on_aws = Path("Dockerfile").read_text(), Path("ray_cluster.yaml").read_text()
    (python,) = re.findall(r"FROM python:(\d+\.\d+\.\d+)-", image)
    assert f"--python {python} " in on_aws
    assert "LD_LIBRARY_PATH=/usr/local/nvidia/lib64" in image

    _, job = yaml.safe_load_all(Path("deploy/rayjob.yaml").read_text())
    cluster = job["spec"]["rayClusterSpec"]
    groups = cluster["headGroupSpec"], *cluster["workerGroupSpecs"]
    head, *workers = (group["template"]["spec"]["containers"][0] for group in groups)
    for worker in workers:
        disk = worker["resources"]["limits"]["ephemeral-storage"]
        assert int(disk.removesuffix("Gi")) * 2**30 > shard_cache._most_bytes()
    (wait,) = (each for each in head["env"] if each["name"] in inspect.getsource(job_supervisor))
    assert int(wait["value"]) > 60 and f"{wait['name']}={wait['value']}" in on_aws
