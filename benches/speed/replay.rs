//! How fast `replay` reads a log, and in how much memory.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::Instant;

use serde_json::json;

use crate::common::{SITE, Sandbox};
use crate::measure;

pub fn throughput() {
    let (sandbox, commands) = (Sandbox::new(), measure::commands());
    let lines: Vec<_> = commands
        .iter()
        .map(|(command, cwd)| format!("{}\n", json!({ "command": command, "cwd": cwd })))
        .collect();
    println!("| Log, MB | Commands | Commands a second | Resident, MB |\n|---|---|---|---|");
    for megabytes in [100, 1000] {
        let path = sandbox.path("log.jsonl");
        let (mut log, mut bytes, mut count) = (BufWriter::new(File::create(&path).unwrap()), 0, 0);
        while bytes < megabytes * 1_000_000 {
            let line = &lines[count % lines.len()];
            log.write_all(line.as_bytes()).unwrap();
            (bytes, count) = (bytes + line.len(), count + 1);
        }
        log.flush().unwrap();
        let started = Instant::now();
        let memory = measure::megabytes(&sandbox, &["replay", "--policy", SITE, "-"], &path);
        println!(
            "| {megabytes} | {count} | {:.0} | {memory:.0} |",
            count as f64 / started.elapsed().as_secs_f64()
        );
    }
}
