//! A body that the agent wrote to a file in its own scratch folder.

use std::fs;

use shogun_config::Workspace;
use shogun_mail::Account;

const MAX_BYTES: u64 = 10_240;

pub(super) fn read(workspace: &Workspace, agent: Account, file: &str) -> Result<String, String> {
    let scratch = workspace.scratch(&agent.to_string());
    // Links and `..` are resolved first, so the path cannot lead out of the folder.
    let path = [workspace.root(), workspace.base()]
        .iter()
        .find_map(|folder| folder.join(file).canonicalize().ok())
        .ok_or_else(|| format!("bodyFile not found; write it under {} first", scratch.display()))?;
    if !scratch.canonicalize().is_ok_and(|scratch| path.starts_with(scratch)) {
        return Err(format!("bodyFile must be under {}", scratch.display()));
    }
    let failed = |cause: &dyn std::error::Error| format!("bodyFile read failed: {cause}");
    let metadata = path.metadata().map_err(|error| failed(&error))?;
    if !metadata.is_file() {
        return Err("bodyFile is not a file".to_owned());
    }
    if metadata.len() > MAX_BYTES {
        return Err(format!(
            "bodyFile exceeds {MAX_BYTES} bytes; use body, or send the file's path"
        ));
    }
    let bytes = fs::read(path).map_err(|error| failed(&error))?;
    shogun_text::decode(&bytes).map_err(|error| failed(&error))
}
