//! The link to another machine, through the library.

use friday::client::remote::{HostLink, HostStatus, LinkEvent, Ssh};
use friday::model::{Origin, Paths};
use friday::protocol::{Abilities, Channel, Event, RemoteClient};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::support::*;

fn ssh(local: &Sandbox) -> Ssh {
    let paths = Paths {
        home: local.home.clone(),
        config: local.path(".config/friday"),
        state: local.path(".local/state/friday"),
        data: local.path(".local/share/friday"),
    };
    Ssh::new("devbox".parse().unwrap(), &paths).with_program(local.path("bin/ssh"))
}

const CLIENT: RemoteClient = RemoteClient {
    origin: Origin::Terminal,
    abilities: Abilities::TERMINAL,
    agent: None,
};

struct Link {
    handle: HostLink,
    events: UnboundedReceiver<LinkEvent>,
}

impl Link {
    fn start(local: &Sandbox) -> Self {
        let (handle, events) = HostLink::start(ssh(local), CLIENT);
        Self { handle, events }
    }

    /// Waits for the next link, and takes its snapshot.
    #[track_caller]
    fn opened(&mut self) -> Channel {
        let mut channel = wait_for(|| match self.events.try_recv() {
            Ok(LinkEvent::Opened(channel, _)) => Ok(channel),
            _ => Err(format!("a link, but the status is {:?}", self.handle.status())),
        });
        assert!(matches!(channel.events.try_recv(), Ok(Event::Snapshot(_))));
        channel
    }
}

#[test]
fn a_link_skips_a_banner_and_comes_back_after_a_cut() {
    let (local, devbox) = Sandbox::with_devbox();
    devbox.print_banner("Welcome!\n{\"not\": \"a message\"}\nno newline");
    let mut link = Link::start(&local);
    let first = link.opened();
    assert_eq!(link.handle.status(), HostStatus::Connected);
    assert_eq!(link.handle.info().unwrap().paths.home, devbox.home);

    devbox.cut();
    let _second = link.opened();
    assert!(first.events.is_closed());
    assert_eq!(devbox.connections(), 2);
}
