"""Gang workloads as people write them. Each pod asks for a whole node of 8 GPUs."""

from tests.offline.manifests.written import manifest, template


def whole_node(gang=None, **details):
    return template(gang, gpus=8, **{"schedulerName": "gang-scheduler"} | details)


def role(replicas=None, pods=None, **fields):
    return {"replicas": replicas, "template": pods or whole_node(), **fields}


def _workload(api_version, kind, name="train", metadata=None, status=None, **spec):
    return manifest(api_version, kind, name, metadata=metadata or {}, spec=spec, status=status)


def pytorch_job(size, **fields):
    roles = {"Worker": role(size - 1), "Master": role()}
    return _workload("kubeflow.org/v1", "PyTorchJob", **{"pytorchReplicaSpecs": roles} | fields)


def mpi_job(size, **fields):
    roles = {"Launcher": role(), "Worker": role(size - 1)}
    return _workload("kubeflow.org/v2beta1", "MPIJob", **{"mpiReplicaSpecs": roles} | fields)


def volcano_job(size, **fields):
    tasks = [role(1, name="master"), role(size - 1, name="worker")]
    return _workload("batch.volcano.sh/v1alpha1", "Job", **{"tasks": tasks} | fields)


def leader_worker_set(size, group=None, **fields):
    group = {"size": size, "workerTemplate": whole_node()} | (group or {})
    api_version = "leaderworkerset.x-k8s.io/v1"
    return _workload(api_version, "LeaderWorkerSet", leaderWorkerTemplate=group, **fields)


def replicated(name, size, pods=None, **fields):
    spec = {"parallelism": size, "completions": size, "template": pods or whole_node("train")}
    return {"name": name, "template": {"spec": spec}, **fields}


def job_set(size, **fields):
    """Its pods name the PodGroup `train`."""
    jobs = [replicated("leader", 1), replicated("worker", size - 1)]
    return _workload("jobset.x-k8s.io/v1alpha2", "JobSet", **{"replicatedJobs": jobs} | fields)


def ray_job(**fields):
    return _workload("ray.io/v1", "RayJob", **fields)


def stored(written, **metadata):
    return written | {"metadata": written["metadata"] | {"resourceVersion": "7"} | metadata}


def owned_by(owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    return [reference | {"name": owner["metadata"]["name"], "controller": True}]
