pub const MAX_BODY_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BodyError {
    #[error("body is required")]
    Empty,
    #[error("body is {0} bytes, over the limit of 1 MiB ({MAX_BODY_BYTES} bytes)")]
    TooLarge(u64),
}

pub fn check_body(body: &str) -> Result<(), BodyError> {
    if body.len() > MAX_BODY_BYTES {
        Err(BodyError::TooLarge(body.len() as u64))
    } else if body.trim().is_empty() {
        Err(BodyError::Empty)
    } else {
        Ok(())
    }
}
