//! What a path in the inbox says, before the file is opened.

use std::{ffi::OsStr, path::Path};

use shogun_mail::{HandName, MessageName, ThreadId};

/// `TO/from/FROM/NAME.md`, with each part as found. Bytes that are not UTF-8 read as U+FFFD.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) to: String,
    pub(crate) from: String,
    pub(crate) name: String,
    /// The path has another shape, so `to` and `from` are guesses and may be empty.
    pub(crate) misplaced: bool,
}

impl Address {
    pub(crate) fn of(inbox: &Path, path: &Path) -> Self {
        let folders = path.parent().and_then(|folder| folder.strip_prefix(inbox).ok());
        let folders: Vec<_> = folders.into_iter().flatten().map(OsStr::to_string_lossy).collect();
        let folders: Vec<&str> = folders.iter().map(AsRef::as_ref).collect();
        let (to, from) = match folders[..] {
            [] => ("", ""),
            [to] | [to, "from"] => (to, ""),
            [to, from] | [to, _, from, ..] => (to, from),
        };
        Self {
            to: to.to_owned(),
            from: from.to_owned(),
            name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            misplaced: !matches!(folders[..], [_, "from", _]),
        }
    }

    pub(crate) fn hand_name(&self) -> Option<HandName<'_>> {
        self.name.parse::<MessageName>().is_err().then(|| HandName::read(&self.name))
    }

    /// The thread that the name starts with, as every standard name does.
    pub(crate) fn thread(&self) -> Option<ThreadId> {
        HandName::read(&self.name).thread
    }
}

/// Whether `path` is meant as mail. Editors' swap, backup and temporary files are hidden or end
/// in something other than `.md`. Whatever is inside a folder named as mail goes with that folder.
pub(crate) fn is_mail(inbox: &Path, path: &Path) -> bool {
    let Ok(inner) = path.strip_prefix(inbox) else { return false };
    let mut parts = inner.iter();
    parts.next_back().is_some_and(|name| is_markdown(name) && !is_hidden(name))
        && !parts.any(|folder| is_markdown(folder) || is_hidden(folder))
}

/// `~$` starts the lock file that Word keeps beside an open document.
pub(super) fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes(), [b'.', ..] | [b'~', b'$', ..])
}

fn is_markdown(name: &OsStr) -> bool {
    Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_visible_markdown_is_mail() {
        let is_mail = |path: &str| is_mail(Path::new("/.in"), &Path::new("/.in").join(path));
        for path in ["a.md", "x/a.MD", "x/from/y/a.b.Md"] {
            assert!(is_mail(path), "{path}");
        }
        let ignored = ["", "md", ".md", ".#a.md", "#a.md#", "~$a.md", "a.md~", "a.md.1.tmp"];
        for path in ignored.into_iter().chain([".git/a.md", "x.md/a.md", "/elsewhere/a.md"]) {
            assert!(!is_mail(path), "{path}");
        }
    }

    #[test]
    fn a_misplaced_file_still_names_whom_it_can() {
        for (path, to, from, misplaced) in [
            ("karou/from/shogun/a.md", "karou", "shogun", false),
            ("karou/from/shogun/drafts/a.md", "karou", "shogun", true),
            ("karou/form/shogun/a.md", "karou", "shogun", true),
            ("karou/shogun/a.md", "karou", "shogun", true),
            ("karou/from/a.md", "karou", "", true),
            ("a.md", "", "", true),
        ] {
            assert_eq!(
                Address::of(Path::new("/in"), &Path::new("/in").join(path)),
                Address { to: to.into(), from: from.into(), name: "a".into(), misplaced }
            );
        }
    }
}
