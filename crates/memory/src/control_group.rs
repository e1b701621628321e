//! The limit that a Linux control group puts on this process.

use std::fs::read_to_string;
use std::path::Path;
use std::thread;
use std::time::Duration;

/// A process gains some tens of megabytes at most in this time.
const INTERVAL: Duration = Duration::from_millis(10);
/// The rest is for what it gains until the next look, and for the kernel's own needs.
const USABLE_PERCENT: u64 = 92;

/// Ends the process shortly before the kernel would, if a control group limits its memory.
pub fn watch_control_group() {
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let Some(limit) = limit(&groups, Path::new("/sys/fs/cgroup")) else { return };
    let watch = move || {
        while let Some(used) = used_bytes() {
            if used > limit / 100 * USABLE_PERCENT {
                crate::give_up();
            }
            thread::sleep(INTERVAL);
        }
    };
    // Without the thread, the work is the same.
    let _ = thread::Builder::new().spawn(watch);
}

/// The least limit of the `groups` that the process is in, and of those above them.
fn limit(groups: &str, mount: &Path) -> Option<u64> {
    let own = groups.lines().filter_map(|line| match line.split_once(':')?.1.split_once(':')? {
        ("", group) => Some((mount.to_owned(), group, "memory.max")),
        ("memory", group) => Some((mount.join("memory"), group, "memory.limit_in_bytes")),
        _ => None,
    });
    let files = own.flat_map(|(root, group, file)| {
        let outward = Path::new(group.trim_start_matches('/')).ancestors();
        outward.map(move |group| root.join(group).join(file))
    });
    files.filter_map(|file| read_to_string(file).ok()?.trim().parse().ok()).min()
}

/// The memory that the kernel cannot take back from this process.
fn used_bytes() -> Option<u64> {
    let status = read_to_string("/proc/self/status").ok()?;
    let amount = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    amount.trim().strip_suffix(" kB")?.parse::<u64>().ok().map(|kilobytes| kilobytes << 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_on_the_way_up_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (file, content) in [
            ("job/memory.max", "4000\n"),
            ("job/step/memory.max", "max\n"),
            ("other/memory.max", "1\n"),
            ("memory/old/memory.limit_in_bytes", "7000\n"),
        ] {
            let file = mount.path().join(file);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, content).unwrap();
        }
        assert_eq!(limit("0::/job/step\n", mount.path()), Some(4000));
        assert_eq!(limit("4:cpu:/other\n3:memory:/old\n", mount.path()), Some(7000));
        assert_eq!(limit("0::/\n", mount.path()), None);
    }
}
