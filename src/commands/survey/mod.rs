//! `stanchion survey`: measuring and searching a guarded directory at a pace that the file system does not notice.

mod output;
mod quotas;
mod walk;

use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::gate::{self, signals};
use super::session::Live;
use super::{PolicyFiles, Status};
use crate::host::clock::{self, SECOND};
use crate::host::machine::ThisMachine;
use crate::host::{disk, names};
use crate::model::{json, strings};
use crate::records::gates;
use crate::records::surveys::{self, Turns};
use walk::{Question, Walk};

/// A survey works in turns of this length, so that several share one rate.
const TURN: Duration = Duration::from_millis(50);

/// After this a survey takes a turn anyway, since the one before it may have been suspended.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// Measure a directory on shared storage, or find files in it, at a safe pace
#[derive(clap::Args)]
#[command(
    after_help = "It stops after 30 s and says that the result is partial. The same command then carries on.

Examples:
  stanchion survey $SCRATCH
  stanchion survey $SCRATCH --name '*.ckpt' --older-than 30d"
)]
pub struct Survey {
    /// Where to start
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// List what has a name like this
    #[arg(long, value_name = "GLOB")]
    name: Option<String>,
    /// List what has not been changed for this long
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    older_than: Option<Duration>,
    /// How long to walk before printing what there is
    #[arg(long = "for", value_name = "TIME", default_value = "30s", value_parser = humantime::parse_duration)]
    length: Duration,
    #[command(flatten)]
    form: super::form::Form,
    #[command(flatten)]
    policy: PolicyFiles,
}

impl Survey {
    pub fn run(&self, out: &mut dyn Write) -> Result<Status> {
        let unreadable = || format!("cannot read {}", self.directory.display());
        let real = self.directory.canonicalize().with_context(unreadable)?;
        let start = real.metadata().with_context(unreadable)?;
        ensure!(start.is_dir(), "{} is no directory", self.directory.display());
        real.read_dir().with_context(unreadable)?;
        // A file that is given only adds to what is in force, or any agent could survey at any pace.
        let mut policy = gate::policy_behind(&Vec::from_iter(gates::on_path().into_iter().rev()))?;
        policy.join(self.policy.load(&disk::absolute("."))?);
        let (directory, live) = (names::to_text(&real), Live::default());
        let evaluation = live.guard(&policy, &ThisMachine).evaluation();
        let rate = [&directory, &disk::absolute(&self.directory)]
            .map(|path| evaluation.survey_rate(path))
            .into_iter()
            .flatten()
            .min();
        let (rate, is_withheld) = (rate.unwrap_or(crate::policy::schema::SURVEY_RATE), evaluation.withheld());
        if rate == 0 || is_withheld(&directory) {
            let why = if rate == 0 { "allows no survey of" } else { "forbids reading" };
            eprintln!(
                "Blocked by policy [storage.scan]: the policy {why} {}.",
                strings::printable(&directory)
            );
            return Ok(Status::Finding);
        }
        let quotas = quotas::of(&directory);
        if !self.form.is_json() {
            output::quotas(&quotas, out)?;
        }
        let question = Question {
            directory,
            name: self.name.clone(),
            older_than: self.older_than.map(|age| age.as_secs()),
        };
        let key = json::line(&question)?;
        let unfinished = surveys::read::<Walk>(&key).filter(|walk| walk.version == walk::VERSION);
        let mut walk = unfinished.unwrap_or_else(|| Walk::new(question, &start, clock::now() / SECOND));
        self.pace(rate, || {
            walk.step(start.dev(), &is_withheld);
            walk.is_complete()
        });
        let way_on = match surveys::keep(&key, (!walk.is_complete()).then_some(&walk)) {
            Ok(()) => "Run the same command again to carry on.".to_owned(),
            Err(error) => {
                eprintln!(
                    "stanchion: this survey cannot be carried on, because its place cannot be stored: {error}"
                );
                "Give a longer time with --for.".to_owned()
            }
        };
        if self.form.is_json() {
            output::as_json(&walk, &quotas, out)
        } else {
            output::as_text(&walk, &way_on, out)
        }?;
        Ok(Status::Fine)
    }

    /// Calls `step` at most `rate` times a second over all of the user's surveys, until it is done or the time is up.
    fn pace(&self, rate: u64, mut step: impl FnMut() -> bool) {
        let (began, turns, mut is_done) = (Instant::now(), Turns::open(), false);
        let steps = ((rate as f64 * TURN.as_secs_f64()) as u64).max(1);
        // What is ended early still stores its place.
        signals::divert(0);
        let mut waiting_since = began;
        while !is_done && began.elapsed() < self.length && !signals::is_interrupted() {
            let turn = turns.take();
            if turn.is_some() || waiting_since.elapsed() > LONGEST_WAIT {
                let (start, mut made) = (Instant::now(), 0);
                while made < steps && !is_done && began.elapsed() < self.length {
                    (made, is_done) = (made + 1, step());
                }
                std::thread::sleep(
                    Duration::from_secs_f64(made as f64 / rate as f64).saturating_sub(start.elapsed()),
                );
                waiting_since = Instant::now();
            }
            drop(turn);
            // Another survey gets its chance here.
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
