//! Where a unit's functions were declared, which tells whether a source file has changed since.

use gimli::DebuggingInformationEntry;

use super::files::Reader;
use crate::code::source_evidence::Declaration;

pub(super) struct Declared<'a> {
    file: u32,
    line: u32,
    name: &'a [u8],
}

/// The functions that someone wrote, up to any damage, ordered by file.
pub(super) fn parse<'a>(unit: gimli::UnitRef<Reader<'a>>) -> Vec<Declared<'a>> {
    let mut found = Vec::new();
    let mut walk = || {
        let mut entries = unit.entries_raw(None)?;
        let mut entry = DebuggingInformationEntry::null();
        while !entries.is_empty() {
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            if abbreviation.tag() == gimli::DW_TAG_subprogram {
                entries.read_attributes(abbreviation.attributes(), &mut entry.attrs)?;
                found.extend(declared(unit, &entry));
            } else {
                entries.skip_attributes(abbreviation.attributes())?;
            }
        }
        gimli::Result::Ok(())
    };
    walk().ok();
    found.sort_by_key(|function| function.file);
    found
}

fn declared<'a>(
    unit: gimli::UnitRef<Reader<'a>>,
    entry: &DebuggingInformationEntry<Reader<'a>>,
) -> Option<Declared<'a>> {
    if entry.has_attr(gimli::DW_AT_artificial) {
        return None;
    }
    let number = |name| u32::try_from(entry.attr(name)?.udata_value()?).ok();
    Some(Declared {
        file: number(gimli::DW_AT_decl_file)?,
        line: number(gimli::DW_AT_decl_line)?,
        name: unit.attr_string(entry.attr_value(gimli::DW_AT_name)?).ok()?.slice(),
    })
}

pub(super) fn in_file(all: &[Declared], file: u32) -> impl Iterator<Item = Declaration> {
    let from = &all[all.partition_point(|function| function.file < file)..];
    from.iter().take_while(move |function| function.file == file).filter_map(|function| {
        Some(Declaration { line: function.line, name: as_written(function.name)?.to_owned() })
    })
}

/// The word that stands in the source, unless the compiler may have made the name up, as it does
/// for closures, clones and initialisers. Go's names have their package in front.
fn as_written(name: &[u8]) -> Option<&str> {
    let word = str::from_utf8(name).ok()?.split(['<', '[']).next()?.rsplit('.').next()?;
    let is_plain = word.starts_with(char::is_alphabetic)
        && word.ends_with(char::is_alphabetic)
        && word.chars().all(|c| c.is_alphanumeric() || c == '_');
    (is_plain && !matches!(word, "init" | "operator")).then_some(word)
}
