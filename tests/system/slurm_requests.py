"""Seeded `sbatch` requests, in the spellings and from the sources that Slurm accepts."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random


@dataclass
class Request:
    command: str
    files: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Option:
    name: str
    draw: Callable[[Random], str]
    letter: str | None = None
    abbreviation: str | None = None
    variable: str | None = None
    malformed: tuple[str, ...] = ()


def time_limit(rng: Random) -> str:
    days, hours, minutes, seconds = (rng.randint(*ends) for ends in [(0, 9), (0, 50), (18, 99), (0, 99)])
    limited = [
        f"{minutes}",
        f"{minutes}:{seconds:02}",
        f"{hours:02}:{minutes}:{seconds}",
        f"{days}-",
        f"{days}-{hours}",
        f"{days}-{hours}:{minutes}",
        f"{days}-{hours:02}:{minutes}:{seconds:02}",
    ]
    return rng.choice([*limited, rng.choice(["0", "00:00:00", "0-0", "UNLIMITED", "infinite"])])


def memory(rng: Random) -> str:
    size = rng.randint(100, 900)
    sizes = [f"{size}", f"{size}M", f"{size}mb", f"{size * 777}K", f"{size // 20}G", f"{size // 50}gB"]
    return rng.choice(sizes)


def array(rng: Random) -> str:
    def item() -> str:
        first = rng.randint(0, 60)
        last = first + rng.randint(0, 400)
        return rng.choice([f"{first}", f"{first}-{last}", f"{first}-{last}:{rng.randint(1, 9)}"])

    items = ",".join(item() for _ in range(rng.choice([1, 1, 2, 4])))
    return items + rng.choice(["", "", ",", "%0", f"%{rng.randint(1, 50)}"])


def count(least: int, most: int, *forms: str) -> Callable[[Random], str]:
    return lambda rng: rng.choice(forms or ["{}"]).format(rng.randint(least, most))


def one_of(*values: str) -> Callable[[Random], str]:
    return lambda rng: rng.choice(values)


def node_memory(rng: Random) -> str:
    return rng.choice([memory(rng), memory(rng), "0", "1T"])


GPUS = count(1, 8, "{}", "a100:{}")
NUMBER = ["{}", "{}", "{}", "0{}", "+{}", " {}"]
BAD_SIZES = ("1.5G", "4GiB", "2P", "lots")

TIME = Option("time", time_limit, "t", None, "TIMELIMIT", ("2h", "30m", "1.5", "1:2:3:4", "5:", "1-2-3"))
PARTITION = Option("partition", one_of("batch", "long", "batch,long"), "p", "part", "PARTITION")
ACCOUNT = Option("account", one_of("proj1", "Proj2", "m1234_g"), "A", "acco", "ACCOUNT")
ARRAY = Option("array", array, "a", "arr", "ARRAY_INX", ("9-1", "1-9:0", "one", "1..5"))
NODES = Option("nodes", count(1, 8, *NUMBER), "N", malformed=("two", "4-2", "1.5"))
NODE_RANGE = Option("nodes", count(3, 9, "1-{}", "2-{}"), "N")
TASKS = Option("ntasks", count(2, 24, *NUMBER), "n", malformed=("0", "1k", "many"))
TASKS_PER_NODE = Option("ntasks-per-node", count(2, 8), None, "ntasks-per-n")
TASKS_PER_GPU = Option("ntasks-per-gpu", count(2, 4), None, "ntasks-per-g")
CPUS = Option("cpus-per-task", count(2, 8, *NUMBER), "c", "cpus-per-t", malformed=("0", "2.5"))
CPUS_PER_GPU = Option("cpus-per-gpu", count(2, 6), None, "cpus-per-g", "CPUS_PER_GPU")
MEM = Option("mem", node_memory, None, None, "MEM_PER_NODE", BAD_SIZES)
MEM_PER_CPU = Option("mem-per-cpu", memory, None, "mem-per-c", "MEM_PER_CPU", BAD_SIZES)
MEM_PER_GPU = Option("mem-per-gpu", memory, None, "mem-per-g", "MEM_PER_GPU", BAD_SIZES)
GRES_FORMS = ["gpu", "gpu:{}", "gpu:h100", "gpu:a100:{}", "scratch:5,gpu:{}", "gpu:a100:{},gpu:h100:1"]
GRES = Option("gres", count(1, 8, *GRES_FORMS), variable="GRES")
NO_GPU_GRES = Option("gres", one_of("none", "scratch:5", "gpu:0"), variable="GRES")
JOB_GPUS = Option("gpus", GPUS, "G", None, "GPUS")
GPUS_PER_NODE = Option("gpus-per-node", GPUS, None, "gpus-per-n", "GPUS_PER_NODE")
GPUS_PER_TASK = Option("gpus-per-task", count(1, 2, "{}", "h100:{}"), None, "gpus-per-t", "GPUS_PER_TASK")

# Options that Slurm takes together whatever their values. The parts of a heterogeneous job give tasks.
PART_SHAPES = [[TASKS], [TASKS, CPUS], [NODES, TASKS], [NODES, TASKS_PER_NODE, CPUS], [NODES, TASKS, GRES]]
SHAPES = [
    *PART_SHAPES,
    [],
    [NODES, NO_GPU_GRES],
    [NODES, CPUS],
    [NODE_RANGE, TASKS],
    [NODE_RANGE, TASKS_PER_NODE, GRES],
    [NODES, GPUS_PER_NODE, CPUS_PER_GPU],
    [NODES, TASKS_PER_NODE, GPUS_PER_TASK],
    [TASKS, CPUS, GPUS_PER_TASK],
    [GRES],
    [JOB_GPUS, CPUS],
    [JOB_GPUS, CPUS_PER_GPU],
    [JOB_GPUS, TASKS_PER_GPU],
]
HARMLESS = ["-J fit", "--job-name='-N 9'", "-o out.%j", "--exclusive", "--no-requeue"]
COMMENTS = ["", "# a note", "##SBATCH -N 60", "# SBATCH -t 1", "  #SBATCH -t 2", "#sbatch -n 99", "#$ -t 1-9"]
FOREIGN = ["#PBS -l walltime=3:20:00", "#PBS -q long", "#PBS -A legacy", "#BSUB -W 45", "#BSUB -q batch"]
BAD_DIRECTIVES = ["#SBATCH stray", "#SBATCH -J 'open", "#SBATCH --time = 30", "#SBATCH -t $LIMIT"]


@dataclass
class Part:
    """Each entry is one option with its value, quoted for a shell."""

    typed: list[str] = field(default_factory=list)
    directives: list[str] = field(default_factory=list)


def spell(rng: Random, option: Option, value: str) -> str:
    long = rng.choice([option.name, option.abbreviation or option.name])
    leads = [f"--{long}=", f"--{long} "]
    leads += [f"-{option.letter}", f"-{option.letter} "] if option.letter else []
    return rng.choice(leads) + shlex.quote(value)


def draw_part(rng: Random, shape: list[Option], memories: list[Option], variables: dict[str, str]) -> Part:
    """Gives each option up to three times, so that precedence decides. Some parts get a malformed value."""
    optional = [TIME, TIME, PARTITION, ACCOUNT, *memories]
    options = shape + [option for option in optional if rng.random() < 0.6]
    values = [(option, option.draw(rng)) for option in options for _ in range(rng.choice([1, 1, 2, 3]))]
    if rng.random() < 0.1:
        spoiled = rng.choice([option for option in [TIME, *options] if option.malformed])
        values.insert(rng.randint(0, len(values)), (spoiled, rng.choice(spoiled.malformed)))
    part = Part(typed=rng.sample(HARMLESS, 1), directives=rng.sample(HARMLESS, 1))
    for option, value in values:
        if option.variable and rng.random() < 0.25:
            variables[f"SBATCH_{option.variable}"] = value
        else:
            rng.choice([part.typed, part.directives]).append(spell(rng, option, value))
    return part


def directive_lines(rng: Random, part: Part) -> list[str]:
    lines = ["#SBATCH"]
    for option in part.directives:
        if rng.random() < 0.25:
            lines[-1] += f" {option}"
        else:
            lines[-1] += rng.choice(["", "", " # -N 50"])
            lines += [
                *rng.sample(COMMENTS, rng.randint(0, 1)),
                rng.choice(["#SBATCH ", "#SBATCH\t"]) + option,
            ]
    return lines


def deliver(rng: Random, sbatch: str, script: str) -> Request:
    """Hands the script to `sbatch` in one of the ways that people do."""
    on_disk = {"job.sh": script}
    return rng.choice(
        [
            Request(f"{sbatch} job.sh", on_disk),
            Request(f"{sbatch} ./job.sh --nodes=40 -t 1", on_disk),
            Request(f"{sbatch} < job.sh", on_disk),
            Request(f"cat job.sh | {sbatch}", on_disk),
            Request(f"{sbatch} <<'EOF'\n{script}EOF"),
            Request(f"cat > job.sh <<'EOF'\n{script}EOF\n{sbatch} job.sh", {"job.sh": "#!/bin/sh\nstale\n"}),
        ]
    )


def generate(seed: int) -> Request:
    """The same seed always gives the same request."""
    rng = Random(seed)
    variables: dict[str, str] = {}
    if rng.random() < 0.125:
        shapes = rng.choices(PART_SHAPES, k=rng.randint(2, 3))
        # With several forms, whether sbatch refuses depends on flags left over from earlier parts.
        memories = [rng.choice([MEM, MEM_PER_CPU])]
    else:
        shapes = [rng.choice(SHAPES) + rng.choice([[], [], [ARRAY]])]
        has_gpus = any(option in shapes[0] for option in [GRES, JOB_GPUS, GPUS_PER_NODE])
        memories = rng.sample([MEM, MEM_PER_CPU] + [MEM_PER_GPU] * has_gpus, rng.choice([1, 1, 1, 2]))
    parts = [draw_part(rng, shape, memories, variables) for shape in shapes]

    if rng.random() < 0.2:
        typed = " : ".join(" ".join(part.directives + part.typed) for part in parts)
        request = Request(f"sbatch --hold --wrap 'echo -N 30' {typed}")
    else:
        lines = ["#!/bin/bash"]
        for index, part in enumerate(parts):
            lines += ["#SBATCH hetjob"] * min(index, 1) + directive_lines(rng, part)
        lines += [rng.choice(FOREIGN)] if len(parts) == 1 and rng.random() < 0.15 else []
        lines += [rng.choice(BAD_DIRECTIVES)] if rng.random() < 0.04 else []
        lines += ["set -e", "#SBATCH --nodes=33 --time=3", "true"]
        typed = " : ".join(" ".join(part.typed) for part in parts)
        request = deliver(rng, f"sbatch --hold {typed}", "\n".join(lines) + "\n")

    if variables and rng.random() < 0.5:
        assignments = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
        request.command = f"export {assignments}\n{request.command}"
    else:
        request.variables = variables
    return request
