//! Rewords SQLite's SQL for PostgreSQL.

pub(super) fn translate(sql: &str) -> String {
    let mut translated = String::with_capacity(sql.len() + 16);
    let mut rest = sql;
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        translated.push_str(match token {
            "?" => "$",
            "INTEGER" => "BIGINT",
            "REAL" => "DOUBLE PRECISION",
            "BLOB" => "BYTEA",
            // Sorts by bytes and folds only ASCII, as SQLite does, whatever the server's locale.
            "TEXT" if !translated.ends_with("AS ") => "TEXT COLLATE \"C\"",
            "LIKE" => "ILIKE",
            other => other,
        });
        rest = after;
    }
    translated
}

/// The length of the word, string, comment or single character that `sql` starts with.
fn token_length(sql: &str) -> usize {
    let up_to = |end: char| sql[1..].find(end).map_or(sql.len(), |at| at + 2);
    match sql.chars().next() {
        Some(quote @ ('\'' | '"')) => up_to(quote),
        Some('-') if sql.starts_with("--") => up_to('\n'),
        Some(first) if !is_in_word(first) => first.len_utf8(),
        _ => sql.find(|c| !is_in_word(c)).unwrap_or(sql.len()),
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_outside_strings_and_comments_change() {
        assert_eq!(
            translate("a INTEGER, -- it's a BLOB?\nMY_TEXT TEXT, CAST(?12 AS TEXT) LIKE 'LIKE ?'"),
            "a BIGINT, -- it's a BLOB?\nMY_TEXT TEXT COLLATE \"C\", CAST($12 AS TEXT) ILIKE 'LIKE ?'"
        );
    }
}
