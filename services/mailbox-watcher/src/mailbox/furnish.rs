//! What a workspace is given so that people find their way in it, and git does not.

use std::{fs, io::ErrorKind, path::Path, time::SystemTime};

use shogun_mail::Account;

use super::{
    DiskError, Mailbox,
    disk::{self, Doing as _},
};

const RULES_STUB: &str =
    "<!-- Standing instructions for every agent. Write them below, or link to files here. -->\n";
const SKILLS_STUB: &str =
    "<!-- Skills for the agents. List each one's file and say when to use it. -->\n";

/// An allow-list, so that it covers runtime files that do not exist yet.
const IGNORE_RULES: &str = "\
# Everything here is shogun's runtime state, except what you write yourself.
/*
!/.gitignore
!/config/
!/prompts/
!/rules/
!/skills/
";

impl Mailbox {
    /// Writes the ignore file and the stubs, keeping whatever the user has written.
    pub(crate) fn furnish(&self) -> Result<(), DiskError> {
        let base = self.workspace.base();
        // With `baseDir` set to the project itself, the allow-list would hide the project from git.
        if !fs::canonicalize(base).is_ok_and(|base| self.workspace.root().starts_with(base)) {
            ignore_runtime_files(&base.join(".gitignore"))?;
        }
        stub(&self.workspace.rules_index(), RULES_STUB)?;
        stub(&self.workspace.skills_index(), SKILLS_STUB)
    }

    /// Makes the folders from the king to each agent, and between each agent and its superior.
    /// The rest, as many as the army squared, are made when they are used.
    pub(crate) fn make_folders(&self) -> Result<(), DiskError> {
        for agent in self.army.agents() {
            let superior = agent.superior().unwrap_or(Account::King);
            for (to, from) in [(agent, Account::King), (agent, superior), (superior, agent)] {
                let folder = self.folder(to, from);
                fs::create_dir_all(&folder).doing("create", &folder)?;
            }
        }
        Ok(())
    }
}

fn stub(path: &Path, text: &str) -> Result<(), DiskError> {
    if fs::symlink_metadata(path).is_ok() {
        return Ok(());
    }
    disk::create(path, text.as_bytes(), SystemTime::now()).doing("write", path)
}

/// Our lines go first because git lets later lines win, and those are the user's.
fn ignore_runtime_files(path: &Path) -> Result<(), DiskError> {
    let existing = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.doing("read", path)?,
    };
    // Git skips a BOM only at the very start.
    let existing = existing.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&existing);
    let mut lines = existing.split(|byte| *byte == b'\n');
    if lines.any(|line| matches!(line.trim_ascii_end(), b"/*" | b"*")) {
        return Ok(());
    }
    let gap: &[u8] = if existing.is_empty() { b"" } else { b"\n" };
    disk::replace(path, &[IGNORE_RULES.as_bytes(), gap, existing].concat()).doing("write", path)
}

#[cfg(test)]
mod tests {
    use shogun_config::{Flags, Settings};

    use super::*;

    #[test]
    fn the_rules_are_added_once() {
        let (_root, mailbox) = Mailbox::scratch();
        let path = mailbox.workspace.base().join(".gitignore");
        fs::write(&path, "\u{feff}logs/\n").unwrap();
        mailbox.furnish().unwrap();
        mailbox.furnish().unwrap();
        assert_eq!(fs::read_to_string(path).unwrap(), format!("{IGNORE_RULES}\nlogs/\n"));
    }

    #[test]
    fn a_project_that_is_its_own_base_is_not_hidden_from_git() {
        let root = tempfile::tempdir().unwrap();
        let config = root.path().join("config/shogun.config.json");
        disk::replace(&config, br#"{ "baseDir": "." }"#).unwrap();
        let settings = Settings::load_with(root.path(), Flags::default(), |_| None).unwrap();
        Mailbox::new(&settings.workspace, settings.army()).furnish().unwrap();
        assert!(!root.path().join(".gitignore").exists());
    }
}
