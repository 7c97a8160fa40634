//! Reads JSON lines in bounded memory.
//!
//! A CLI may put a command's whole output into one line. Dropping that line would lose the event,
//! so its long strings lose their middles instead, and it still parses.

use std::mem;

use tokio::io::{AsyncBufReadExt as _, AsyncRead, BufReader};

/// Leaves room for the largest message, escaped.
const MAX_LINE_BYTES: usize = 4 << 20;
/// What is kept of each end of a string, once its line is too long.
const KEPT_BYTES: usize = 32 << 10;
const CUT: &[u8] = b" [... cut ...] ";

pub struct Lines<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
    /// The line is too long even with its strings cut, so the rest of it is skipped.
    overflowed: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R) -> Self {
        let reader = BufReader::with_capacity(64 << 10, reader);
        Self { reader, line: Vec::new(), overflowed: false }
    }

    /// `None` at the end of the stream. Safe to cancel.
    pub async fn next(&mut self) -> Option<String> {
        loop {
            let available = self.reader.fill_buf().await.unwrap_or_default();
            if available.is_empty() {
                return self.unfinished();
            }
            let end = available.iter().position(|byte| *byte == b'\n');
            if !self.overflowed {
                self.line.extend_from_slice(&available[..end.unwrap_or(available.len())]);
            }
            let used = end.map_or(available.len(), |end| end + 1);
            self.reader.consume(used);
            if self.line.len() > MAX_LINE_BYTES {
                self.line = shorten_strings(&self.line);
                self.overflowed = self.line.len() > MAX_LINE_BYTES / 2;
                self.line.truncate(MAX_LINE_BYTES / 2);
            }
            if end.is_some() {
                return Some(self.unfinished().unwrap_or_default());
            }
        }
    }

    /// Takes what has come since the last line break, such as a question that awaits an answer.
    pub fn unfinished(&mut self) -> Option<String> {
        self.overflowed = false;
        let line = String::from_utf8(mem::take(&mut self.line))
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        (!line.is_empty()).then_some(line)
    }
}

/// Cuts the middle out of each long string of `json`, which may end anywhere.
fn shorten_strings(json: &[u8]) -> Vec<u8> {
    let mut shortened = Vec::new();
    let mut rest = json;
    while let Some(quote) = rest.iter().position(|byte| *byte == b'"') {
        let (before, string) = rest.split_at(quote + 1);
        shortened.extend_from_slice(before);
        let end = boundary(string, usize::MAX);
        if end > KEPT_BYTES * 3 {
            shortened.extend_from_slice(&string[..boundary(string, KEPT_BYTES)]);
            shortened.extend_from_slice(CUT);
            shortened.extend_from_slice(&string[boundary(string, end - KEPT_BYTES)..end]);
        } else {
            shortened.extend_from_slice(&string[..end]);
        }
        let (closing_quote, after) = string[end..].split_at(usize::from(end < string.len()));
        shortened.extend_from_slice(closing_quote);
        rest = after;
    }
    shortened.extend_from_slice(rest);
    shortened
}

/// The first place from `wanted` on that splits no character or escape, or else the string's end.
fn boundary(string: &[u8], wanted: usize) -> usize {
    let mut at = 0;
    while at < string.len() {
        at += match string[at..] {
            [b'"', ..] => return at,
            // The second half of a surrogate pair, and a later byte of a UTF-8 character.
            [b'\\', b'u', b'd' | b'D', b'c'..=b'f' | b'C'..=b'F', ..] => 6,
            [0x80..=0xbf, ..] => 1,
            _ if at >= wanted => return at,
            [b'\\', b'u', ..] => 6,
            [b'\\', ..] => 2,
            _ => 1,
        };
    }
    string.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_huge_line_still_parses_and_keeps_both_ends_of_its_string() {
        let middle = r#"家\"\\\ud83d\ude00x"#.repeat(MAX_LINE_BYTES / 16);
        let stream = format!("{{\"output\":\"start{middle}end\",\"code\":3}}\n\nlast");
        let mut lines = Lines::new(stream.as_bytes());

        let line = lines.next().await.unwrap();
        assert!(line.len() < MAX_LINE_BYTES);
        let event: serde_json::Value = serde_json::from_str(&line).unwrap();
        let output = event["output"].as_str().unwrap();
        assert!(output.starts_with("start家\"\\😀x") && output.ends_with("😀xend"));
        assert!(!output.contains('\u{fffd}'));
        assert_eq!(event["code"], 3);
        assert_eq!(lines.next().await.unwrap(), "");
        assert_eq!(lines.next().await.unwrap(), "last");
        assert_eq!(lines.next().await, None);
    }

    #[tokio::test]
    async fn a_huge_line_of_anything_else_is_cut_and_the_next_is_whole() {
        let stream = "x".repeat(MAX_LINE_BYTES * 2) + "\nnext\n";
        let mut lines = Lines::new(stream.as_bytes());
        assert_eq!(lines.next().await.unwrap().len(), MAX_LINE_BYTES / 2);
        assert_eq!(lines.next().await.unwrap(), "next");
    }
}
