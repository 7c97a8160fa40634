//! The end of a stream of any length, as text.

/// Keeps the last bytes pushed, and decodes characters that arrive in pieces.
#[derive(Debug)]
pub struct Tail {
    limit: usize,
    text: String,
    /// The start of a character whose other bytes have not come yet.
    partial: Vec<u8>,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self { limit, text: String::new(), partial: Vec::new() }
    }

    /// Returns the text that these bytes added.
    pub fn push(&mut self, bytes: &[u8]) -> String {
        self.partial.extend_from_slice(bytes);
        let unfinished = self.partial.utf8_chunks().last().map_or(0, |chunk| {
            let may_go_on = str::from_utf8(chunk.invalid()).is_err_and(|e| e.error_len().is_none());
            if may_go_on { chunk.invalid().len() } else { 0 }
        });
        let rest = self.partial.split_off(self.partial.len() - unfinished);
        let added = String::from_utf8_lossy(&self.partial).into_owned();
        self.partial = rest;
        self.push_str(&added);
        added
    }

    pub fn push_str(&mut self, text: &str) {
        // Twice the limit is kept, so that `text` can cut between graphemes.
        let kept = self.limit * 2;
        self.text.push_str(&text[text.ceil_char_boundary(text.len().saturating_sub(kept))..]);
        if self.text.len() > kept * 2 {
            self.text.drain(..self.text.ceil_char_boundary(self.text.len() - kept));
        }
    }

    pub fn text(&self) -> &str {
        shogun_text::tail(&self.text, self.limit)
    }

    /// Whether the start of the stream is missing from `text`.
    pub fn is_cut(&self) -> bool {
        self.text.len() > self.limit
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_whole_characters_of_the_end_however_they_arrive() {
        let mut tail = Tail::new(7);
        let added: String = "足軽が出陣した".repeat(9).bytes().map(|b| tail.push(&[b])).collect();
        assert_eq!(added, "足軽が出陣した".repeat(9));
        assert_eq!((tail.text(), tail.is_cut()), ("した", true));
        assert_eq!(tail.push(b"\xff!"), "\u{fffd}!");
    }
}
