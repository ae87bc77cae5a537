//! How each scheduler spells things, so that advice comes in the user's own dialect.

use super::JobRequest;
use crate::model::site::Qsub;
use crate::model::strings;

/// An empty phrase is something that the scheduler has no portable option for.
pub struct Phrases {
    pub time: &'static str,
    pub account: &'static str,
    pub partition: &'static str,
    pub qos: &'static str,
    pub nodes: &'static str,
    pub cpus: &'static str,
    pub gpus: &'static str,
    pub memory: &'static str,
    pub array: &'static str,
    /// Submitting a job and returning when it ends.
    pub wait: &'static str,
}

const SLURM: Phrases = Phrases {
    time: "--time=HH:MM:SS",
    account: "--account=NAME",
    partition: "--partition=NAME",
    qos: "--qos=NAME",
    nodes: "--nodes=N",
    cpus: "--ntasks=N",
    gpus: "--gpus=N",
    memory: "--mem=SIZE",
    array: "sbatch --array=1-N",
    wait: "sbatch --wait",
};
const PBS: Phrases = Phrases {
    time: "-l walltime=HH:MM:SS",
    account: "-A NAME",
    partition: "-q NAME",
    qos: "-l qos=NAME",
    nodes: "-l select=N",
    cpus: "-l select=1:ncpus=N",
    gpus: "-l select=1:ngpus=N",
    memory: "-l select=1:mem=SIZE",
    array: "qsub -J 1-N",
    wait: "qsub -W block=true",
};
const TORQUE: Phrases = Phrases {
    nodes: "-l nodes=N",
    cpus: "-l nodes=1:ppn=N",
    gpus: "-l nodes=1:gpus=N",
    memory: "-l mem=SIZE",
    array: "qsub -t 1-N",
    wait: "qsub -W depend=afterany:ID",
    ..PBS
};
const GRID_ENGINE: Phrases = Phrases {
    time: "-l h_rt=HH:MM:SS",
    account: "-P NAME",
    partition: "-q NAME",
    qos: "",
    nodes: "",
    cpus: "-pe NAME N",
    gpus: "-l gpu=N",
    memory: "",
    array: "qsub -t 1-N",
    wait: "qsub -sync y",
};
const LSF: Phrases = Phrases {
    time: "-W HH:MM",
    account: "-P NAME",
    partition: "-q NAME",
    qos: "",
    nodes: "-nnodes N",
    cpus: "-n N",
    gpus: "-gpu num=N",
    memory: "-M 4GB",
    array: "bsub -J 'name[1-N]'",
    wait: "bsub -K",
};
const HTCONDOR: Phrases = Phrases {
    time: "allowed_job_duration = SECONDS",
    account: "accounting_group = NAME",
    partition: "",
    qos: "",
    nodes: "",
    cpus: "request_cpus = N",
    gpus: "request_gpus = N",
    memory: "request_memory = SIZE",
    array: "queue N",
    wait: "condor_wait LOGFILE",
};

const FLUX: Phrases = Phrases {
    time: "--time-limit=MINUTES",
    account: "--bank=NAME",
    partition: "--queue=NAME",
    qos: "",
    gpus: "--gpus-per-node=N",
    memory: "",
    array: "flux submit --cc=1-N",
    wait: "flux run",
    ..SLURM
};

/// Tools that write the request themselves: an option by which each is known, and its own settings.
static WORKFLOW_TOOLS: [(&str, Phrases); 4] = [
    (
        "--executor slurm-jobstep",
        Phrases {
            time: "snakemake --default-resources runtime=MINUTES",
            account: "snakemake --default-resources slurm_account=NAME",
            partition: "snakemake --default-resources slurm_partition=NAME",
            memory: "snakemake --default-resources mem_mb=SIZE",
            ..SLURM
        },
    ),
    (
        "--job-name=nf-",
        Phrases {
            time: "process.time = '1h'",
            account: "process.clusterOptions = '--account=NAME'",
            partition: "process.queue = 'NAME'",
            memory: "process.memory = '4 GB'",
            ..SLURM
        },
    ),
    (
        "--wckey=submitit",
        Phrases {
            time: "update_parameters(timeout_min=MINUTES)",
            account: "update_parameters(slurm_account=NAME)",
            partition: "update_parameters(slurm_partition=NAME)",
            memory: "update_parameters(mem_gb=SIZE)",
            ..SLURM
        },
    ),
    (
        "--job-name=dask-worker",
        Phrases {
            time: "SLURMCluster(walltime='HH:MM:SS')",
            account: "SLURMCluster(account=NAME)",
            partition: "SLURMCluster(queue=NAME)",
            ..SLURM
        },
    ),
];

impl JobRequest {
    /// Whether it waits for another job.
    pub fn depends(&self) -> bool {
        self.parts.iter().flat_map(|part| &part.options).any(|option| match option.value.split_once('=') {
            Some(("-W", value)) => value.contains("depend="),
            Some(("-w", _)) => self.program == "bsub",
            Some((name, _)) => strings::is_among("--dependency -hold_jid", name),
            None => false,
        })
    }
}

/// `unit`, which is given in the plural, as it reads after `amount`: 1 GPU, but 2 GPUs and 1G of memory.
pub fn unit(amount: u64, unit: &str) -> &str {
    if amount == 1 { unit.strip_suffix('s').unwrap_or(unit) } else { unit }
}

impl Phrases {
    /// In the words of the workflow tool that has written the request, if one has.
    pub fn of_job(job: &JobRequest, qsub: Qsub) -> &'static Self {
        let shows = |sign: &str| {
            job.parts.iter().flat_map(|part| &part.options).any(|option| option.value.contains(sign))
        };
        let tool = WORKFLOW_TOOLS.iter().find(|(sign, _)| shows(sign));
        tool.map_or_else(|| Self::of(&job.program, qsub), |(_, phrases)| phrases)
    }

    /// Each scheduler's commands share their first letter.
    pub fn of(command: &str, qsub: Qsub) -> &'static Self {
        match (command.chars().next(), qsub) {
            _ if command.starts_with("condor_") || command.starts_with("htcondor") => &HTCONDOR,
            (Some('f'), _) => &FLUX,
            (Some('b'), _) => &LSF,
            (Some('q' | 'p'), Qsub::Pbs) => &PBS,
            (Some('q' | 'p'), Qsub::Torque) => &TORQUE,
            (Some('q'), Qsub::Sge) => &GRID_ENGINE,
            _ => &SLURM,
        }
    }
}
