//! Finds the fenced code blocks of a text.

use std::ops::Range;

use super::Limit;

pub(super) struct Fence<'a> {
    /// From the start of its first line to past its last line's end.
    pub(super) whole: Range<usize>,
    /// The lines between those two.
    pub(super) code: Range<usize>,
    /// Its first line, with the language.
    pub(super) opening: &'a str,
    pub(super) closing: &'a str,
}

/// In order. A fence whose own lines would crowd out its code is left to be cut as text.
pub(super) fn find(text: &str, limit: Limit) -> Vec<Fence<'_>> {
    let mut fences = Vec::new();
    let mut open: Option<Fence<'_>> = None;
    let mut at = 0;
    for line in text.split_inclusive('\n') {
        let (start, end) = (at, at + line.len());
        at = end;
        let Some((marks, info)) = marks(line) else { continue };
        match open.take() {
            None if marks.ends_with('`') && info.contains('`') => {}
            None => {
                // Until it is closed, it runs to the end.
                let (whole, code) = (start..text.len(), end..text.len());
                open = Some(Fence { whole, code, opening: line.trim_end(), closing: marks });
            }
            Some(mut fence)
                if info.is_empty() && marks.trim().starts_with(fence.closing.trim()) =>
            {
                (fence.code.end, fence.whole.end) = (start, end);
                fences.push(fence);
            }
            unclosed => open = unclosed,
        }
    }
    fences.extend(open);
    fences.retain(|fence| limit.size(&text[fence.whole.start..fence.code.start]) <= limit.max / 3);
    fences
}

/// The fence that a cut at `at` would fall in.
pub(super) fn around<'f, 'a>(fences: &'f [Fence<'a>], at: usize) -> Option<&'f Fence<'a>> {
    let next = fences.get(fences.partition_point(|fence| fence.whole.end <= at));
    next.filter(|fence| fence.whole.start < at)
}

/// A line's indent with its three or more backticks or tildes, and what follows them.
fn marks(line: &str) -> Option<(&str, &str)> {
    let unindented = line.trim_start_matches(' ');
    let mark = unindented.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let info = unindented.trim_start_matches(mark);
    (unindented.len() - info.len() >= 3).then(|| (&line[..line.len() - info.len()], info.trim()))
}
