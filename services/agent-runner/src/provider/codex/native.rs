//! Finds the program behind npm's `codex`, which is a Node script that only starts it.
//!
//! Going round the script saves Node's start in every turn, and on older Nodes a second process.

use std::{env::consts, fs, path::Path};

/// `None` for any other install, and for a layout that we do not know.
pub(super) fn behind(launcher: &Path) -> Option<String> {
    let script = launcher.canonicalize().ok()?;
    if !script.ends_with("@openai/codex/bin/codex.js") {
        return None;
    }
    let package = script.ancestors().nth(2)?;
    // A global install nests the platform's package, and a local one puts it alongside.
    let scopes = [package.join("node_modules/@openai"), package.parent()?.to_owned()];
    let vendors = scopes.map(|scope| scope.join(platform_package()).join("vendor"));
    let targets = vendors.iter().flat_map(fs::read_dir).flatten().flatten();
    let program = targets.map(|target| target.path().join("bin/codex")).find(|at| at.is_file())?;
    program.into_os_string().into_string().ok()
}

fn platform_package() -> String {
    let system = if consts::OS == "macos" { "darwin" } else { consts::OS };
    let processor = match consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    };
    format!("codex-{system}-{processor}")
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_npms_own_launcher_is_passed_over() {
        for scope in ["@openai", "@openai/codex/node_modules/@openai"] {
            let scratch = tempfile::tempdir().unwrap();
            let create = |path: &str| {
                let path = scratch.path().canonicalize().unwrap().join(path);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(&path, "").unwrap();
                path
            };
            let on_path = scratch.path().join("codex");
            symlink(create("@openai/codex/bin/codex.js"), &on_path).unwrap();
            assert_eq!(behind(&on_path), None);

            let program = create(&format!("{scope}/{}/vendor/any/bin/codex", platform_package()));
            assert_eq!(behind(&on_path).as_deref(), program.to_str());
            assert_eq!(behind(&create("@openai/codex/bin/wrapper.sh")), None);
        }
    }
}
