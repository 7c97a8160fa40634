//! Accounts, the chain of command and message names: the rules that every process must agree on.

mod account;
mod body;
mod chain;
mod name;
mod thread_id;

pub use account::{Account, Role, UnknownAccount, UnknownRole};
pub use body::{BodyError, MAX_BODY_BYTES, check_body};
pub use chain::{Army, ChainError};
pub use name::{HandName, MessageName, NotStandardName, slug};
pub use thread_id::{InvalidThreadId, ThreadId};
