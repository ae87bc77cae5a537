"""Turns `scontrol show job` into the fields of `stanchion explain --json`.

A held job has no allocation, so totals are multiplied out here from the values that the controller stored.
"""

from collections.abc import Callable, Iterable

from slurm_cluster import DEFAULT_MEGABYTES, DEFAULT_MINUTES, DEFAULT_PARTITION, Record

Job = dict[str, int | str]
UNLIMITED = 2**62
HOW_PARTS_COMBINE: dict[str, Callable[[Iterable[int]], int]] = {
    "time_minutes": max,
    "mem_mb_per_node": max,
    "nodes": sum,
    "cpus": sum,
    "gpus": sum,
    "array_tasks": max,
    "array_throttle": max,
}


def minutes(limit: str) -> int:
    if limit == "UNLIMITED":
        return UNLIMITED
    days, _, clock = limit.rpartition("-")
    hours, rest, _ = map(int, clock.split(":"))
    return (int(days or 0) * 24 + hours) * 60 + rest


def megabytes(size: str) -> int:
    return UNLIMITED if size == "0" else round(float(size[:-1]) * 1024.0 ** "MGT".index(size[-1]))


def per_gpu_entry(record: Record, key: str) -> int:
    """The sum of the numbers in a list such as `gres:gpu:a100:2,gres:gpu`."""
    ends = [item.split(":")[-1] for item in record.get(key, "").split(",") if item.startswith("gres:gpu")]
    return sum(int(end) if end.isdigit() else 1 for end in ends)


def array_size(indices: str) -> int:
    size = 0
    for item in indices.split("%")[0].split(","):
        span, _, step = item.partition(":")
        first, _, last = span.partition("-")
        size += len(range(int(first), int(last or first) + 1, int(step or 1)))
    return size


def amounts(record: Record) -> dict[str, int]:
    """Zero stands for what the request left unset."""
    # Nodes that were asked for show as a range; a lone number is the controller's estimate.
    least, _, most = record["NumNodes"].partition("-")
    nodes = int(most or 1)
    tasks = int(record["NumTasks"])
    per_node = int(record["NtasksPerN:B:S:C"].split(":")[0]) or 1
    if most and tasks == int(least) * per_node:
        tasks = nodes * per_node
    gpus = (
        per_gpu_entry(record, "TresPerJob")
        or per_gpu_entry(record, "TresPerTask") * tasks
        or per_gpu_entry(record, "TresPerNode") * nodes
    )
    cpus = per_gpu_entry(record, "CpusPerTres") * gpus or tasks * int(record["CPUs/Task"])
    if per_gpu := per_gpu_entry(record, "MemPerTres"):
        memory = per_gpu * -(-gpus // nodes)
    elif "MinMemoryCPU" in record:
        memory = megabytes(record["MinMemoryCPU"]) * -(-cpus // nodes)
    else:
        memory = megabytes(record["MinMemoryNode"])
    time = minutes(record["TimeLimit"])
    return {
        "time_minutes": 0 if time == DEFAULT_MINUTES else time,
        "mem_mb_per_node": 0 if memory == DEFAULT_MEGABYTES else memory,
        "nodes": int(most or 0),
        "cpus": cpus,
        "gpus": gpus,
        "array_tasks": array_size(record["ArrayTaskId"]) if "ArrayTaskId" in record else 0,
        "array_throttle": int(record.get("ArrayTaskThrottle", 0)),
    }


def job_of(records: list[Record]) -> Job:
    parts = [amounts(record) for record in records]
    job: Job = {}
    for name, combine in HOW_PARTS_COMBINE.items():
        total = combine(part[name] for part in parts)
        if total >= UNLIMITED:
            job[name] = "unlimited" if name == "time_minutes" else 0
        elif total:
            job[name] = total
    if records[0]["Partition"] != DEFAULT_PARTITION:
        job["partition"] = records[0]["Partition"]
    if records[0]["Account"] != "(null)":
        job["account"] = records[0]["Account"]
    return job
