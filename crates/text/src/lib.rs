//! Decoding and shortening text without damaging it.

mod decode;
mod shorten;

pub use decode::{DecodeError, decode, normalize};
pub use shorten::{bullets, head, headline, tail};
