use std::{
    fmt,
    path::{Path, PathBuf},
};

/// Where the registry keeps its state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Database {
    Sqlite(PathBuf),
    Postgres(DatabaseUrl),
}

/// It may hold a password, which is left out when it is shown.
#[derive(Clone, PartialEq, Eq)]
pub struct DatabaseUrl(String);

impl Database {
    /// Reads the `database` setting. A path is relative to `root`.
    pub fn new(setting: &str, root: &Path) -> Self {
        if setting.contains("://") {
            Self::Postgres(DatabaseUrl(setting.to_owned()))
        } else {
            Self::Sqlite(root.join(setting))
        }
    }

    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Sqlite(file) => Some(file),
            Self::Postgres(_) => None,
        }
    }
}

impl DatabaseUrl {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(file) => file.display().fmt(f),
            Self::Postgres(url) => url.fmt(f),
        }
    }
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, rest) = self.0.split_once("://").unwrap_or_default();
        // A password may be among the options, and may hold any character that parts a URL.
        let rest = rest.split_once("password=").map_or(rest, |(before, _)| before);
        let place = rest.rsplit_once('@').map_or(rest, |(_, place)| place);
        write!(f, "{scheme}://{}", place.split_once('?').map_or(place, |(place, _)| place))
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_shown_without_its_password() {
        for url in ["postgres://me:s?e@c@db:5/army", "postgres://db:5/army?user=me&password=s@c"] {
            assert_eq!(Database::new(url, Path::new("/")).to_string(), "postgres://db:5/army");
        }
    }
}
