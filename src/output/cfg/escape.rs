//! Names and source text stay text in c1visualizer.

/// `text` as c1visualizer can take it: ASCII, without what ends a string or free text.
pub(super) fn harmless(text: &str) -> String {
    let spell = |c: char| match c {
        '"' => "'".to_owned(),
        '\t' => " ".to_owned(),
        ' '..='~' => c.to_string(),
        _ => c.escape_unicode().to_string(),
    };
    if text.bytes().all(|byte| matches!(byte, b' ' | b'!' | b'#'..=b'?' | b'A'..=b'~')) {
        return text.to_owned();
    }
    text.chars().map(spell).collect::<String>().replace("<|@", "<| @").replace("<@", "< @")
}
