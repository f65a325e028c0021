//! Loads the service into launchd.

use std::io;
use std::process::Output;
use std::time::Duration;

const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// The maximum number of times to retry loading the service while launchd is still unloading the old service. The
/// retries last 25 seconds in total, because launchd waits up to 20 seconds before it kills the old process.
const MOST_RETRIES: usize = 100;
/// The exit statuses of `launchctl bootstrap` while the old service is still unloading. They mean "Input/output error"
/// and "Operation already in progress".
const STILL_UNLOADING: [i32; 2] = [5, 37];

/// Unloads the service and loads it again. Returns the result of the last attempt to load it.
///
/// Loading is retried, because `launchctl bootout` returns before the old service is fully unloaded, and `launchctl
/// bootstrap` fails until then.
pub fn reload(
    mut launchctl: impl FnMut(&str) -> io::Result<Output>,
    mut pause: impl FnMut(Duration),
) -> io::Result<Output> {
    // Ignore the exit status, because `bootout` fails if the service is not loaded.
    launchctl("bootout")?;
    for _ in 0..MOST_RETRIES {
        let output = launchctl("bootstrap")?;
        if !output.status.code().is_some_and(|code| STILL_UNLOADING.contains(&code)) {
            return Ok(output);
        }
        pause(RETRY_PAUSE);
    }
    launchctl("bootstrap")
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use super::*;

    /// Reloads with a launchctl that exits with these statuses in turn. Returns the last status and the calls.
    fn reload_with(statuses: impl IntoIterator<Item = i32>) -> (Option<i32>, Vec<String>) {
        let mut statuses = statuses.into_iter();
        let mut calls = Vec::new();
        let launchctl = |verb: &str| {
            calls.push(verb.to_owned());
            Ok(Output {
                status: ExitStatus::from_raw(statuses.next().unwrap() << 8),
                stdout: Vec::new(),
                stderr: Vec::new(),
            })
        };
        (reload(launchctl, drop).unwrap().status.code(), calls)
    }

    #[test]
    fn loading_is_tried_again_while_the_old_service_unloads() {
        let (status, calls) = reload_with([0, 5, 37, 0]);
        assert_eq!(status, Some(0));
        assert_eq!(calls, ["bootout", "bootstrap", "bootstrap", "bootstrap"]);
    }

    #[test]
    fn other_failures_are_not_tried_again_and_the_retries_end() {
        let (status, calls) = reload_with([3, 125]);
        assert_eq!((status, calls.len()), (Some(125), 2));
        assert_eq!(reload_with(std::iter::repeat(5)).0, Some(5));
    }
}
