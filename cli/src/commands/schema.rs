use shogun_config::Config;

use crate::{exit::Exit, terminal::print_json};

pub(super) fn run() -> anyhow::Result<Exit> {
    let mut schema = Config::json_schema();
    // The order would otherwise depend on which features of serde_json the build has.
    schema.sort_all_objects();
    print_json(&schema)?;
    Ok(Exit::Done)
}
