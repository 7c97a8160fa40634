//! What the providers' fuzz tests share. Each damages what its real CLI or server printed.

use shogun_fuzz::Corpus;

/// Words that make a parser look for a status, a delay or a time of day.
const WORDS: [&str; 16] = [
    "usage limit",
    "rate limit",
    " try again in ",
    " try again at ",
    "retry after ",
    " resets ",
    "status 429",
    "99999999999999999999",
    "1e400",
    "-1",
    "25:61 PM",
    " days ",
    "s",
    "ms",
    "Dec 31st, 262143 ",
    "\\u5bb6",
];

pub(super) fn transcripts(provider: &str) -> Corpus {
    Corpus::from_folder(format!("{}/transcripts/{provider}", env!("CARGO_MANIFEST_DIR")), &WORDS)
}
