//! Cuts text to a number of bytes, and marks the cut.

use shogun_text::{head, tail};

const CUT: &str = "[…]";

/// Joins items as lines within `bytes`. None is dropped: the long ones share what the short leave.
pub(super) fn share(
    items: impl Iterator<Item = String>,
    bytes: usize,
    cut: fn(&str, usize) -> String,
) -> String {
    let items: Vec<_> = items.collect();
    let mut lengths: Vec<_> = items.iter().map(String::len).collect();
    lengths.sort_unstable();
    let (mut left, mut most) = (bytes.saturating_sub(items.len()), usize::MAX);
    for (done, length) in lengths.into_iter().enumerate() {
        let even_share = left / (items.len() - done);
        if length > even_share {
            most = even_share;
            break;
        }
        left -= length;
    }
    let lines: Vec<_> = items.iter().map(|item| cut(item, most)).collect();
    head(&lines.join("\n"), bytes).to_owned()
}

/// Keeps the start.
pub(crate) fn start(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    format!("{}{CUT}", head(text, bytes.saturating_sub(CUT.len())))
}

/// Keeps a little of the start, which names the thing, and the end, which has the outcome.
pub(crate) fn ends(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let room = bytes.saturating_sub(CUT.len());
    format!("{}{CUT}{}", head(text, room / 5), tail(text, room - room / 5))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn shared_items_fit_and_are_whole_when_there_is_room(
            items in prop::collection::vec(".{0,40}", 0..12),
            bytes in 0_usize..600,
        ) {
            let (shared, whole) = (share(items.iter().cloned(), bytes, ends), items.join("\n"));
            prop_assert!(shared.len() <= bytes);
            prop_assert!(whole.len() >= bytes || shared == whole);
        }
    }
}
