//! A client's side of the protocol. The terminal, `friday send` and the Telegram bot all use this module.

mod connection;
mod connector;
mod error;
mod follow;
mod handshake;
mod machines;
mod qualifier;
mod reconnect;
pub mod remote;
mod replica;
mod shared;

pub use connection::{Connection, ConnectionEvent};
pub use connector::Connector;
pub use error::ConnectError;
pub use follow::{TURN_LOST, TurnEvent, TurnFollower};
pub use handshake::contact;
pub use machines::{Connections, MachineEvent, MachineId, Remote};
pub use reconnect::{RESTART_WAIT, Reconnector};
pub use replica::Replica;
pub use shared::SharedConnection;
