//! Finds out which machine a conversation is on.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::App;
use crate::client::remote::HostLink;
use crate::model::ConversationId;

/// The machine and the folder of a conversation. Only `Here` gives a path that a local program may get.
pub(super) enum Place {
    Here { dir: PathBuf },
    Host(HostPlace),
}

pub(super) struct HostPlace {
    pub link: HostLink,
    /// The project's folder on the host.
    pub dir: PathBuf,
    /// The host's own id of the conversation.
    pub conversation: ConversationId,
}

impl App {
    /// Fails if the conversation is not open, because its machine is then unknown.
    pub(super) fn place_of(&self, conversation: ConversationId) -> Result<Place> {
        let machines = self.workspace.machines();
        let summary = machines.connections().summary(conversation);
        let project = &summary.context("The conversation is no longer open.")?.project;
        let dir = project.path_on_host().to_owned();
        let Some(host) = project.host() else {
            return Ok(Place::Here { dir });
        };
        let link = self.setup.link_of(project);
        Ok(Place::Host(HostPlace {
            link: link
                .with_context(|| format!("{host} is not in the `hosts` setting."))?
                .clone(),
            dir,
            conversation: machines.id_on_host(conversation),
        }))
    }
}
