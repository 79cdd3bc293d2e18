//! The syntax of a mapping, one line at a time.
//!
//! ```text
//! com.example.Cart -> a.b:                           a class
//! # {"id":"sourceFile","fileName":"Cart.kt"}         a note on the line above
//!     int size -> a                                  a field
//!     4:9:long com.example.Item.cost():12:17 -> b    lines 4 to 9 of `b` are from `cost`,
//!     4:9:long total(int):30 -> b                    which `total` called on its line 30
//! ```

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;

pub(super) enum Line<'a> {
    Note(Note<'a>),
    Field { original: &'a str, obfuscated: &'a str },
    Method(MethodLine<'a>),
}

#[derive(Deserialize)]
#[serde(tag = "id")]
pub(super) enum Note<'a> {
    #[serde(rename = "sourceFile", rename_all = "camelCase")]
    SourceFile {
        #[serde(borrow)]
        file_name: Cow<'a, str>,
    },
    /// R8 made this method, so it has no source.
    #[serde(rename = "com.android.tools.r8.synthesized")]
    Synthesized,
    /// The method's descriptor in the dex, if renaming its types does not give that.
    #[serde(rename = "com.android.tools.r8.residualsignature")]
    ResidualSignature { signature: &'a str },
    /// The method holds code that R8 took out of several others.
    #[serde(rename = "com.android.tools.r8.outline")]
    Outline,
    /// For each line of the outline that is called here, the caller's line that stands for it.
    #[serde(rename = "com.android.tools.r8.outlineCallsite")]
    OutlineCallsite {
        #[serde(borrow)]
        positions: BTreeMap<&'a str, u32>,
    },
}

pub(super) struct MethodLine<'a> {
    pub(super) method: Original<'a>,
    pub(super) obfuscated: &'a str,
    /// The first and last line in the dex.
    pub(super) lines: Option<(u32, u32)>,
    pub(super) first_original: Option<u32>,
    pub(super) last_original: Option<u32>,
}

/// A method as it was before R8.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Original<'a> {
    pub(super) result: &'a str,
    pub(super) class: &'a str,
    pub(super) name: &'a str,
    /// With commas and no spaces between them.
    pub(super) parameters: &'a str,
}

impl Original<'_> {
    /// As ART prints a method.
    pub(super) fn full_name(&self) -> String {
        let Self { result, class, name, parameters } = self;
        format!("{result} {class}.{name}({})", parameters.replace(',', ", "))
    }
}

/// The original and the obfuscated name on a class's line.
pub(super) fn class_names(line: &[u8]) -> Option<(&str, &str)> {
    str::from_utf8(line).ok()?.trim().strip_suffix(':')?.split_once(" -> ")
}

/// Parses a line below that of `class`. `None` for one that is damaged or of no use.
pub(super) fn parse<'a>(line: &'a [u8], class: &'a str) -> Option<Line<'a>> {
    let line = str::from_utf8(line).ok()?.trim();
    if let Some(note) = line.strip_prefix('#') {
        return serde_json::from_str(note).ok().map(Line::Note);
    }
    let (member, obfuscated) = line.rsplit_once(" -> ")?;
    let (start, rest) = member.split_once(' ')?;
    let Some((path, rest)) = rest.rsplit_once('(') else {
        return Some(Line::Field { original: rest, obfuscated });
    };
    let (parameters, originals) = rest.split_once(')')?;
    let (lines, result) = match start.split_once(':') {
        Some((first, rest)) => {
            let (last, result) = rest.split_once(':')?;
            (Some((first.parse().ok()?, last.parse().ok()?)), result)
        }
        None => (None, start),
    };
    let (class, name) = path.rsplit_once('.').unwrap_or((class, path));
    let mut originals = originals.split(':').skip(1).map_while(|number| number.parse().ok());
    Some(Line::Method(MethodLine {
        method: Original { result, class, name, parameters },
        obfuscated,
        lines,
        first_original: originals.next(),
        last_original: originals.next(),
    }))
}
