//! The limits that a login node already puts on each user, as keys of `[login]`.

use super::facts::Facts;
use crate::model::job::show_megabytes;

const CGROUPS: &str = "/sys/fs/cgroup";
const USUAL_CORES: u64 = 8;
/// Without a limit, version 1 of control groups gives a number near 2^63.
const UNLIMITED: u64 = 1 << 60;

/// The bounds lie a tenth below the node's own, so that the agent is told before the node steps in.
pub fn bounds(machine: &dyn Facts) -> String {
    let uid = machine.output(&["id", "-u"]).unwrap_or_default();
    let numbers = |controller: &str, file: &str| -> Vec<u64> {
        let text =
            machine.read_whole(&format!("{CGROUPS}/{controller}user.slice/user-{}.slice/{file}", uid.trim()));
        text.unwrap_or_default().split_whitespace().map_while(|word| word.parse().ok()).collect()
    };
    let shares = [
        numbers("", "cpu.max"),
        [numbers("cpu/", "cpu.cfs_quota_us"), numbers("cpu/", "cpu.cfs_period_us")].concat(),
    ];
    let cores = shares.iter().find_map(|share| {
        if let [quota, period] = share[..] { Some(quota.div_ceil(period.max(1))) } else { None }
    });
    let sizes =
        [numbers("", "memory.max"), numbers("", "memory.high"), numbers("memory/", "memory.limit_in_bytes")];
    let memory = sizes.into_iter().flatten().filter(|bytes| *bytes < UNLIMITED).min();
    let seconds = machine.output(&["sh", "-c", "ulimit -t"]).and_then(|said| said.trim().parse::<u64>().ok());
    let time = match seconds {
        Some(seconds) => {
            format!("max_cpu_time = \"{}s\"  # The node's own limit is {seconds} s.", seconds - seconds / 10)
        }
        None => "# max_cpu_time = \"30m\"  # An agent's process is ended past this.".to_owned(),
    };
    let memory = match memory.map(|bytes| bytes >> 20) {
        Some(size) => format!(
            "max_memory = \"{}M\"  # The node's own limit is {}.",
            size - size / 10,
            show_megabytes(size)
        ),
        None => "# max_memory = \"16G\"  # Past this in all, the largest of the agents' processes is ended."
            .to_owned(),
    };
    format!("max_parallel = {}\n{time}\n{memory}\n", cores.unwrap_or(USUAL_CORES))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::machine::ImaginedMachine;

    impl Facts for ImaginedMachine {
        fn output(&self, argv: &[&str]) -> Option<String> {
            self.files.get(&argv.join(" ")).cloned()
        }

        fn has_program(&self, name: &str) -> bool {
            self.files.keys().any(|command| command.starts_with(name))
        }

        fn directory(&self) -> String {
            "/".to_owned()
        }

        fn is_personal(&self) -> bool {
            true
        }
    }

    #[test]
    fn the_nodes_own_limits_are_drafted() {
        let files = [
            ("id -u", "7\n"),
            ("sh -c ulimit -t", "1000\n"),
            ("/sys/fs/cgroup/user.slice/user-7.slice/cpu.max", "400000 100000\n"),
            ("/sys/fs/cgroup/user.slice/user-7.slice/memory.max", "10485760000\n"),
            ("/sys/fs/cgroup/user.slice/user-7.slice/memory.high", "max\n"),
        ];
        let files = files.map(|(name, text)| (name.to_owned(), text.to_owned())).into();
        let drafted: toml::Table =
            bounds(&ImaginedMachine { files, ..ImaginedMachine::default() }).parse().unwrap();
        assert_eq!(
            drafted.to_string(),
            "max_cpu_time = \"900s\"\nmax_memory = \"9000M\"\nmax_parallel = 4\n"
        );
    }
}
