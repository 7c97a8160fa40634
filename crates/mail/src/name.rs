//! File names in the mailbox, less `.md`.

use std::{fmt, str::FromStr};

use chrono::{DateTime, Utc};

use crate::ThreadId;

const SEPARATOR: &str = "__";
const STAMP_FORMAT: &str = "%Y-%m-%dT%H-%M-%S-%3fZ";
/// The part between thread and slug: `0` stands for a digit and `*` for a random character.
const MIDDLE_SHAPE: &str = "__0000-00-00T00-00-00-000Z-******__";
const RANDOM_LENGTH: usize = 6;
const MAX_SLUG_LENGTH: usize = 60;

/// A standard name: `THREAD__STAMP-RAND__SLUG`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MessageName {
    text: String,
    thread: ThreadId,
}

impl MessageName {
    pub fn new(thread: ThreadId, at: DateTime<Utc>, title: &str, rng: &mut fastrand::Rng) -> Self {
        // The grammar also allows `_` and `-` here, which readers that split on `__` get wrong.
        let random: String = (0..RANDOM_LENGTH).map(|_| rng.alphanumeric()).collect();
        let (stamp, slug) = (at.format(STAMP_FORMAT), slug(title));
        Self { text: format!("{thread}{SEPARATOR}{stamp}-{random}{SEPARATOR}{slug}"), thread }
    }

    pub fn thread(&self) -> ThreadId {
        self.thread
    }

    pub fn slug(&self) -> &str {
        &self.text[ThreadId::LENGTH + MIDDLE_SHAPE.len()..]
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for MessageName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a name of the form THREAD__STAMP-RAND__SLUG")]
pub struct NotStandardName(pub String);

impl FromStr for MessageName {
    type Err = NotStandardName;

    /// Reads by position, because the random part may itself hold or touch `__`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (thread, rest) = split_thread(text)?;
            let (middle, slug) = rest.split_at_checked(MIDDLE_SHAPE.len())?;
            let is_standard = text.starts_with(&thread.to_string())
                && middle.bytes().zip(MIDDLE_SHAPE.bytes()).all(fits_shape)
                && (1..=MAX_SLUG_LENGTH).contains(&slug.len())
                && slug.chars().all(|c| is_slug_letter(c) || c == '-');
            is_standard.then(|| Self { text: text.to_owned(), thread })
        };
        parse().ok_or_else(|| NotStandardName(text.to_owned()))
    }
}

/// What can be read from any name that is not standard.
#[derive(Debug, PartialEq, Eq)]
pub struct HandName<'a> {
    /// The UUID that the name starts with.
    pub thread: Option<ThreadId>,
    pub title: &'a str,
}

impl<'a> HandName<'a> {
    pub fn read(name: &'a str) -> Self {
        let Some((thread, rest)) = split_thread(name) else {
            return Self { thread: None, title: name };
        };
        let rest = rest.trim_start_matches(['_', '-', '.', ' ']);
        // In `THREAD__ANYTHING__TITLE` the middle part only keeps names apart.
        let title = rest.split_once(SEPARATOR).map_or(rest, |(_, title)| title);
        Self { thread: Some(thread), title }
    }
}

/// Reduces a title to lower-case letters, digits and single hyphens.
pub fn slug(title: &str) -> String {
    let lower = title.to_lowercase();
    let words: Vec<_> = lower.split(|c| !is_slug_letter(c)).filter(|w| !w.is_empty()).collect();
    let mut slug = if words.is_empty() { "message".to_owned() } else { words.join("-") };
    slug.truncate(MAX_SLUG_LENGTH);
    slug
}

fn is_slug_letter(c: char) -> bool {
    c.is_ascii_lowercase() || c.is_ascii_digit()
}

fn fits_shape((byte, shape): (u8, u8)) -> bool {
    match shape {
        b'0' => byte.is_ascii_digit(),
        b'*' => byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-',
        _ => byte == shape,
    }
}

fn split_thread(name: &str) -> Option<(ThreadId, &str)> {
    let (id, rest) = name.split_at_checked(ThreadId::LENGTH)?;
    Some((id.parse().ok()?, rest))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const THREAD: &str = "b35ed4ac-d58d-455c-aab9-fe4af38e02c6";

    fn thread() -> ThreadId {
        THREAD.parse().unwrap()
    }

    #[test]
    fn titles_become_slugs() {
        assert_eq!(slug("  Fix: the BUILD (again)! "), "fix-the-build-again");
        assert_eq!(slug("../../etc/passwd"), "etc-passwd");
        assert_eq!(slug("a__b"), "a-b");
        assert_eq!(slug("出陣せよ"), "message");
        assert_eq!(slug(""), "message");
        assert_eq!(slug(&"x".repeat(61)), "x".repeat(60));
    }

    #[test]
    fn underscores_in_the_random_part_do_not_shift_the_slug() {
        for random in ["iFnLIG", "-M-YVI", "abcde_", "a__b__"] {
            let text = format!("{THREAD}__2026-12-25T05-41-39-086Z-{random}__task");
            let name: MessageName = text.parse().unwrap();
            assert_eq!((name.thread(), name.slug()), (thread(), "task"));
        }
    }

    #[test]
    fn other_names_are_hand_named() {
        let upper = THREAD.to_uppercase();
        for (name, thread, title) in [
            ("my__notes".to_owned(), None, "my__notes"),
            ("命令".repeat(20), None, &*"命令".repeat(20)),
            (THREAD.to_owned(), Some(thread()), ""),
            (format!("{THREAD}__命令"), Some(thread()), "命令"),
            (format!("{THREAD}__1__a__b"), Some(thread()), "a__b"),
            (format!("{upper}__2026-12-25T05-41-39-086Z-iFnLIG__task"), Some(thread()), "task"),
        ] {
            assert_eq!(name.parse::<MessageName>(), Err(NotStandardName(name.clone())));
            assert_eq!(HandName::read(&name), HandName { thread, title });
        }
    }

    #[test]
    fn names_made_in_one_millisecond_differ() {
        let mut rng = fastrand::Rng::with_seed(1);
        let make = |_| MessageName::new(thread(), DateTime::UNIX_EPOCH, "task", &mut rng);
        assert_eq!((0..10_000).map(make).collect::<HashSet<_>>().len(), 10_000);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_title_gives_a_name_that_reads_back(
            title in ".{0,200}",
            millis in 0_i64..4_000_000_000_000,
            seed: u64,
        ) {
            let at = DateTime::from_timestamp_millis(millis).unwrap();
            let name = MessageName::new(thread(), at, &title, &mut fastrand::Rng::with_seed(seed));
            prop_assert_eq!(name.slug(), slug(&title));
            prop_assert_eq!(name.as_str().split(SEPARATOR).count(), 3);
            prop_assert_eq!(name.as_str().parse(), Ok(name));
        }

        #[test]
        fn any_name_after_a_thread_id_goes_to_that_thread(rest in ".{0,80}") {
            let name = format!("{THREAD}{rest}");
            let found = name.parse::<MessageName>().map(|name| name.thread()).ok();
            prop_assert_eq!(found.or(HandName::read(&name).thread), Some(thread()));
        }
    }
}
