//! The reasons why another machine cannot be used.

/// Each message names the host and the cause, and says what to do.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum HostError {
    /// The network or the host is down. Friday tries again by itself.
    #[error("{0}")]
    Unreachable(String),
    /// ssh needs a person, for example for a passphrase. The user can run [`super::Ssh::sign_in`].
    #[error("{0}")]
    NeedsSignIn(String),
    /// Trying again cannot help until the user has changed something. For example, Friday is not installed on the host.
    #[error("{0}")]
    Unusable(String),
}
