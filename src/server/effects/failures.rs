//! Logging for the failures that no request can report.

use anyhow::Result;

/// Logs a failure after which the server continues. `attempt` completes the sentence "cannot …".
///
/// Do not pass an error that can quote the user's text.
pub fn log_failure<T>(attempt: &str, result: Result<T>) -> Option<T> {
    result
        .inspect_err(|error| tracing::warn!("cannot {attempt}: {error:#}"))
        .ok()
}

/// Like [`log_failure`], for a failure that is normal or that the user hears of in another way.
pub fn log_expected_failure<T>(attempt: &str, result: Result<T>) -> Option<T> {
    result
        .inspect_err(|error| tracing::debug!("cannot {attempt}: {error:#}"))
        .ok()
}
