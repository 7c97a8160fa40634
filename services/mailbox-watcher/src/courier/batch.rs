//! Letters that are handled together.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use crate::mailbox::Letter;

const MAX_FILES: usize = 256;
const MAX_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(super) struct Batch {
    pub(super) letters: Vec<Letter>,
    paths: HashSet<PathBuf>,
    bytes: usize,
}

impl Batch {
    pub(super) fn has_room(&self) -> bool {
        self.letters.len() < MAX_FILES && self.bytes < MAX_BYTES
    }

    pub(super) fn holds(&self, path: &Path) -> bool {
        self.paths.contains(path)
    }

    pub(super) fn push(&mut self, letter: Letter) {
        self.bytes += letter.body.as_ref().map_or(0, String::len);
        self.paths.insert(letter.path.clone());
        self.letters.push(letter);
    }
}
