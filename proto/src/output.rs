//! What an output item says of the tools that an agent used.

use crate::v1::{OutputItem, OutputKind};

impl OutputItem {
    /// Commands and edits go by Claude Code's names for them, on every provider.
    pub fn tool_name(&self) -> Option<&str> {
        match self.kind() {
            OutputKind::Command => Some("Bash"),
            OutputKind::FileChange => Some("Edit"),
            OutputKind::Tool => self.title.split_whitespace().next(),
            _ => None,
        }
    }

    /// The file that it changed.
    pub fn file(&self) -> Option<&str> {
        let changed = self.kind() == OutputKind::FileChange && self.done && !self.failed;
        Some(self.title.as_str()).filter(|path| changed && !path.is_empty())
    }
}
