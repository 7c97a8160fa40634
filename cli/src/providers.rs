//! Tells the user which provider each agent is on.

use shogun_config::Settings;

pub(crate) fn choose(settings: &Settings) -> anyhow::Result<String> {
    Ok(format!("Provider: {}", settings.named_provider("shogun").unwrap_or("not named")))
}
