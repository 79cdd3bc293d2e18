//! The text of a source file, and whether it has code where the compiler saw code.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use md5::{Digest, Md5};

use crate::code::source_evidence::Declaration;

const LARGEST: u64 = 16 << 20;
const BOM: &[u8] = "\u{feff}".as_bytes();

pub(super) struct Text {
    bytes: Vec<u8>,
    lines: Vec<String>,
    /// For each line, whether it has more than space and comments.
    has_code: Vec<bool>,
}

impl Text {
    pub(super) fn read(path: &Path) -> Option<Self> {
        let mut bytes = Vec::new();
        File::open(path).ok()?.take(LARGEST + 1).read_to_end(&mut bytes).ok()?;
        (bytes.len() as u64 <= LARGEST).then(|| Self::new(bytes))
    }

    fn new(bytes: Vec<u8>) -> Self {
        let text = String::from_utf8_lossy(bytes.strip_prefix(BOM).unwrap_or(&bytes));
        let lines: Vec<_> = text.lines().map(str::to_owned).collect();
        let mut in_comment = false;
        let has_code = lines.iter().map(|line| has_code(line, &mut in_comment)).collect();
        Self { bytes, lines, has_code }
    }

    pub(super) fn into_lines(self) -> Vec<String> {
        self.lines
    }

    /// Its bytes as they are, and as a checkout on another system may have them.
    fn spellings(&self) -> impl Iterator<Item = Vec<u8>> {
        let plain = self.bytes.strip_prefix(BOM).unwrap_or(&self.bytes);
        let respelled = [&b""[..], BOM].into_iter().flat_map(move |start| {
            [&b"\n"[..], b"\r\n"].into_iter().map(move |newline| {
                let lines = plain.split(|&byte| byte == b'\n');
                let lines: Vec<_> = lines.map(|it| it.strip_suffix(b"\r").unwrap_or(it)).collect();
                [start, &lines.join(newline)].concat()
            })
        });
        std::iter::once(self.bytes.clone()).chain(respelled)
    }

    pub(super) fn has_checksum(&self, checksum: &[u8; 16]) -> bool {
        self.spellings().any(|bytes| Md5::digest(bytes)[..] == checksum[..])
    }

    pub(super) fn has_size(&self, size: u64) -> bool {
        self.spellings().any(|bytes| bytes.len() as u64 == size)
    }

    /// The `a/b` of a Java or Kotlin file's `package a.b`.
    pub(super) fn package_path(&self) -> String {
        let mut code = self.lines.iter().zip(&self.has_code).filter(|(_, has_code)| **has_code);
        let declared = code.find_map(|(line, _)| {
            line.trim_start().strip_prefix("package")?.strip_prefix([' ', '\t'])
        });
        let name = declared.unwrap_or_default().split([';', '/']).next().unwrap_or_default();
        name.trim().replace('`', "").replace('.', "/")
    }

    pub(super) fn declares_class(&self, name: &str) -> bool {
        (1..=self.lines.len() as u32).filter_map(|line| self.code_on(line)).any(|code| {
            let words: Vec<_> = code.split(|c| !is_in_word(c)).collect();
            words.windows(2).any(|pair| matches!(pair[0], "class" | "object") && pair[1] == name)
        })
    }

    pub(super) fn is_blank(&self, line: u32) -> bool {
        self.lines.get(line.wrapping_sub(1) as usize).is_some_and(|text| text.trim().is_empty())
    }

    fn code_on(&self, line: u32) -> Option<&str> {
        let index = (line as usize).checked_sub(1)?;
        self.has_code.get(index)?.then(|| self.lines[index].as_str())
    }

    /// Whether a token starts or ends here, as at each position in debug info. Column 0 stands for any.
    pub(super) fn has_code_at(&self, line: u32, column: u32) -> bool {
        let Some(code) = self.code_on(line) else { return false };
        // Compilers disagree on whether a column counts bytes or characters.
        if column == 0 || !code.is_ascii() || line == 1 {
            return true;
        }
        let at = |column: u32| {
            let index = (column as usize).checked_sub(1);
            index.and_then(|index| code.as_bytes().get(index)).map_or(' ', |&byte| byte.into())
        };
        let [before, here, after] = [column - 1, column, column.saturating_add(1)].map(at);
        let is_in_space = before.is_whitespace() && here.is_whitespace();
        let is_inside_word = [before, here, after].into_iter().all(is_in_word);
        !is_in_space && !is_inside_word
    }

    /// Whether this line of Java or Kotlin opens `method`, and holds nothing that becomes code.
    pub(super) fn is_bare_header(&self, line: u32, method: &str) -> bool {
        let Some(code) = self.code_on(line).map(str::trim) else { return false };
        let name = method.rsplit('.').next().unwrap_or(method);
        let Some((before, after)) = code.split_once(&format!(" {name}(")) else { return false };
        // Statements have none of these before a call. Compilers give a line to what the others add.
        let opens = ["fun", "private", "protected", "public", "static", "void"];
        let has_own_code = ["inline", "suspend", "synchronized", "tailrec"];
        let has_any = |words: &[&str]| before.split(' ').any(|word| words.contains(&word));
        has_any(&opens)
            && !has_any(&has_own_code)
            && !before.contains(['=', '(', '{'])
            && after.strip_suffix('{').is_some_and(|rest| !rest.contains(['=', '{']))
    }

    /// Whether the function's name is on its line. `None` if it need not be, as with a macro.
    pub(super) fn declares(&self, function: &Declaration) -> Option<bool> {
        let Some(code) = self.code_on(function.line) else { return Some(false) };
        let words = || code.split(|c| !is_in_word(c)).filter(|word| word.len() > 1);
        if code.split(|c| !is_in_word(c)).any(|word| word.eq_ignore_ascii_case(&function.name)) {
            return Some(true);
        }
        let is_constant =
            |word: &str| word.contains(char::is_uppercase) && !word.contains(char::is_lowercase);
        let starts_with_call = code.trim_start().trim_start_matches(is_in_word).starts_with('(');
        let is_renamed = |word: &str| word.len() > 2 && function.name.contains(word);
        let may_be_macro = code.contains(['!', '#', '$'])
            || starts_with_call
            || words().any(|word| is_constant(word) || is_renamed(word));
        // GCC gives the line of a qualified name's class, which can come before that of the name.
        let goes_on = code.trim_end().ends_with([':', ',', '<', '>']);
        (!may_be_macro && !goes_on).then_some(false)
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Only a comment that starts its line is seen, since any other `/*` may be inside a string.
fn has_code(mut line: &str, in_comment: &mut bool) -> bool {
    loop {
        if *in_comment {
            let Some((_, rest)) = line.split_once("*/") else { return false };
            line = rest;
        }
        line = line.trim_start();
        *in_comment = line.starts_with("/*");
        if !*in_comment {
            return !line.is_empty() && !line.starts_with("//");
        }
        line = &line[2..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checksum_holds_for_any_line_ending() {
        // By `printf 'a\nb\n' | md5sum`.
        let checksum = 0xdd8c6a395b5dd36c56d23275028f526c_u128.to_be_bytes();
        for (text, same) in [("a\nb\n", true), ("\u{feff}a\r\nb\r\n", true), ("a\nc\n", false)] {
            assert_eq!(Text::new(text.into()).has_checksum(&checksum), same, "{text:?}");
        }
    }

    #[test]
    fn only_a_header_without_code_is_bare() {
        for (line, is_bare) in [
            ("  static long sum(int[] a) {", true),
            ("  override fun sum(a: IntArray): Long {", true),
            ("  static long sum(int[] a) { return 0; }", false),
            ("  fun sum(a: Int = 1) {", false),
            ("  suspend fun sum() {", false),
            ("  if (n > sum(a)) {", false),
        ] {
            assert_eq!(Text::new(line.into()).is_bare_header(1, "sum"), is_bare, "{line}");
        }
    }

    #[test]
    fn the_package_is_not_taken_from_a_comment() {
        let text = "/*\npackage x;\n*/\n@file:JvmName(\"A\")\npackage a.`in`.c // b\r\n";
        assert_eq!(Text::new(text.into()).package_path(), "a/in/c");
        assert_eq!(Text::new("class A {}".into()).package_path(), "");
    }
}
