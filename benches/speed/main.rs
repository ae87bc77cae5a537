//! Whole-process benchmarks of the release binary. `cargo bench -- NAME` runs one of them.

mod cluster;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/suite/common/mod.rs"]
mod common;
mod gate;
mod growth;
mod measure;
mod replay;
mod report;
mod scripts;
mod startup;

const BENCHMARKS: [(&str, fn()); 13] = [
    ("startup", startup::beside_an_empty_program),
    ("gate", gate::before_an_empty_scheduler),
    ("build", gate::around_a_build),
    ("ssh", cluster::over_a_shared_connection),
    ("watcher", cluster::among_many_processes),
    ("survey", cluster::of_a_million_entries),
    ("footprint", startup::footprint),
    ("scaling", growth::tenfold),
    ("limits", growth::extremes),
    ("replay", replay::throughput),
    ("report", report::beside_jq),
    ("scripts", scripts::under_a_directory),
    ("imports", scripts::importing_a_package),
];

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, run) in BENCHMARKS {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            println!("\n## {name}\n");
            run();
        }
    }
}
