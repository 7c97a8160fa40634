//! What many hosts need, as far as one host can show it. `tests/slow/namespaces.rs` has the rest.

mod admission;
mod failover;
mod postgres;
