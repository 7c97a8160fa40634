//! Cuts a long reply into messages that each fit, and each read well alone.

mod fence;
#[cfg(test)]
mod tests;

use unicode_segmentation::UnicodeSegmentation as _;

use self::fence::Fence;

/// How long a message may be, in a service's own unit.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub max: usize,
    /// How many units a character takes.
    pub weight: fn(char) -> usize,
}

impl Limit {
    pub const NONE: Self = Self { max: usize::MAX, weight: |_| 0 };

    pub fn size(self, text: &str) -> usize {
        text.chars().map(self.weight).sum()
    }

    pub fn fits(self, text: &str) -> bool {
        self.size(text) <= self.max
    }
}

/// Cuts after a paragraph if it can, else after a line, a space or a grapheme. A code fence that a
/// cut falls in is closed and opened again. Only white space is lost, and no piece is blank.
pub fn split(text: &str, limit: Limit) -> Vec<String> {
    let text = text.trim_end();
    let fences = fence::find(text, limit);
    let around = |at: usize| fence::around(&fences, at);
    let mut pieces = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let reopened =
            around(start).map(|fence| format!("{}\n", fence.opening)).unwrap_or_default();
        let room = limit.max.saturating_sub(limit.size(&reopened));
        let end = place_cut(text, start, room, limit, &fences);
        let (piece, next) = match around(end) {
            Some(fence) => {
                let code = &text[start..end.min(fence.code.end)];
                let code = code.strip_suffix('\n').unwrap_or(code);
                let next = if end < fence.code.end { end } else { fence.whole.end };
                (format!("{reopened}{code}\n{}", fence.closing), next)
            }
            None => (format!("{reopened}{}", text[start..end].trim_end()), end),
        };
        if !text[start..end].trim().is_empty() {
            pieces.push(piece.trim_start_matches('\n').to_owned());
        }
        start = next;
    }
    pieces
}

/// Leaves room to close the fence that the cut falls in, and never cuts a fence's first line.
fn place_cut(text: &str, start: usize, room: usize, limit: Limit, fences: &[Fence<'_>]) -> usize {
    let mut kept_back = 0;
    loop {
        let end = start + best_cut(&text[start..], room.saturating_sub(kept_back), limit);
        let Some(fence) = fence::around(fences, end) else { return end };
        if end <= fence.code.start && fence.whole.start > start {
            return fence.whole.start;
        }
        let closing = limit.size(fence.closing) + limit.size("\n");
        if closing > kept_back {
            kept_back = closing;
        } else if end <= fence.code.start {
            let left = room.saturating_sub(kept_back + limit.size(&text[start..fence.code.start]));
            return fence.code.start + best_cut(&text[fence.code.start..], left, limit);
        } else {
            return end;
        }
    }
}

/// The length of the best start of `text` that fits in `room`. At least one character.
fn best_cut(text: &str, room: usize, limit: Limit) -> usize {
    let (mut paragraph, mut line, mut space, mut grapheme) = (None, None, None, None);
    let (mut size, mut has_words, mut line_is_blank) = (0, false, true);
    for (at, cluster) in text.grapheme_indices(true) {
        size += limit.size(cluster);
        if size > room {
            let best = paragraph.or(line).or(space).or(grapheme);
            return best.unwrap_or_else(|| cut_within(cluster, room, limit));
        }
        grapheme = Some(at + cluster.len());
        if cluster.ends_with('\n') {
            let kind = if line_is_blank { &mut paragraph } else { &mut line };
            *kind = grapheme.filter(|_| has_words);
            line_is_blank = true;
        } else if cluster.trim().is_empty() {
            space = grapheme.filter(|_| has_words);
        } else {
            (has_words, line_is_blank) = (true, false);
        }
    }
    text.len()
}

/// One grapheme can be longer than any limit.
fn cut_within(cluster: &str, room: usize, limit: Limit) -> usize {
    let mut size = 0;
    let overflows = |(at, c): &(usize, char)| {
        size += (limit.weight)(*c);
        size > room && *at > 0
    };
    cluster.char_indices().find(overflows).map_or(cluster.len(), |(at, _)| at)
}
