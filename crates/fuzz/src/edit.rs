//! The ways in which a sample is damaged.

use proptest::{prelude::*, sample::Index};

use crate::Corpus;

/// Characters that change length with case, join others, or mean something to a path or a parser.
const AWKWARD_TEXT: [&str; 20] = [
    "\n", "\r\n", "\r", " ", "\t", "\0", "\\", "\"", "'", "/", "..", "家", "😀", "e\u{301}",
    "\u{200d}", "\u{feff}", "\u{2028}", "\u{3000}", "İ", "ß",
];
const AWKWARD_JSON: [&str; 14] = [
    "null",
    "true",
    "0",
    "-1",
    "1.5",
    "1e308",
    "2147483648",
    "9223372036854775807",
    "18446744073709551615",
    r#""""#,
    r#""家\u0000😀""#,
    "[]",
    "[null,{}]",
    "{}",
];

#[derive(Clone, Debug)]
pub(crate) struct Edit {
    kind: Kind,
    at: Index,
    choice: Index,
    length: usize,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Word,
    AwkwardText,
    Byte(u8),
    Remove,
    Truncate,
    Repeat,
    Splice,
    /// Gives a JSON key another value, and leaves the document well formed.
    JsonValue,
    /// Puts a word inside a JSON string.
    JsonWord,
}

pub(crate) fn any_edit() -> impl Strategy<Value = Edit> {
    let kind = prop_oneof![
        4 => Just(Kind::Word),
        3 => Just(Kind::AwkwardText),
        1 => any::<u8>().prop_map(Kind::Byte),
        2 => Just(Kind::Remove),
        1 => Just(Kind::Truncate),
        1 => Just(Kind::Repeat),
        2 => Just(Kind::Splice),
        4 => Just(Kind::JsonValue),
        2 => Just(Kind::JsonWord),
    ];
    (kind, any::<Index>(), any::<Index>(), 1..40_usize)
        .prop_map(|(kind, at, choice, length)| Edit { kind, at, choice, length })
}

impl Edit {
    pub(crate) fn apply(&self, input: &mut Vec<u8>, corpus: &Corpus) {
        let at = self.at.index(input.len() + 1);
        let end = input.len().min(at + self.length);
        let word = || self.choice.get(corpus.words).as_bytes().to_vec();
        let (range, bytes) = match self.kind {
            Kind::Word => (at..at, word()),
            Kind::AwkwardText => (at..at, self.choice.get(&AWKWARD_TEXT).as_bytes().to_vec()),
            Kind::Byte(byte) => (at..end.min(at + 1), vec![byte]),
            Kind::Remove => (at..end, Vec::new()),
            Kind::Truncate => (at..input.len(), Vec::new()),
            Kind::Repeat => (at..at, input[at..end].repeat(self.choice.index(50))),
            Kind::Splice => {
                let other = self.choice.get(&corpus.samples);
                let lines: Vec<_> = other.split_inclusive(|byte| *byte == b'\n').collect();
                let start = after(input, at, b"\n").unwrap_or(at);
                (start..start, lines.into_iter().skip(self.length % 8).flatten().copied().collect())
            }
            Kind::JsonValue => {
                let Some(value) = after(input, at, b"\":") else { return };
                (value..value, format!("{},\"was\":", self.choice.get(&AWKWARD_JSON)).into_bytes())
            }
            Kind::JsonWord => {
                let Some(value) = after(input, at, b"\":\"") else { return };
                (value..value, word())
            }
        };
        input.splice(range, bytes);
    }
}

/// Where the first `mark` from `at` on ends.
fn after(input: &[u8], at: usize, mark: &[u8]) -> Option<usize> {
    Some(at + input[at..].windows(mark.len()).position(|window| window == mark)? + mark.len())
}
