//! Logs failures that cannot be reported in the reply to a request.

use anyhow::Result;

/// Logs a failure after which the server continues. `attempt` completes the sentence "cannot …".
///
/// Do not pass an error that can quote the user's text.
pub fn log_failure<T>(attempt: &str, result: Result<T>) -> Option<T> {
    result
        .inspect_err(|error| tracing::warn!("cannot {attempt}: {error:#}"))
        .ok()
}

/// Like [`log_failure`], but logs at debug level. Use it if the failure is normal, or is reported to the user in
/// another way.
pub fn log_expected_failure<T>(attempt: &str, result: Result<T>) -> Option<T> {
    result
        .inspect_err(|error| tracing::debug!("cannot {attempt}: {error:#}"))
        .ok()
}
