//! The names of functions.
//!
//! A linkage name says everything. GCC leaves it out for lambdas and for functions that are local
//! to a file, whose names are therefore put together from the scopes around their declarations.

use std::sync::{Arc, PoisonError};

use gimli::{DebuggingInformationEntry, UnitOffset};

use super::files::Reader;
use super::unit::Unit;
use super::units::Units;
use crate::names::demangle;
use crate::text::decode;

/// References between entries may run in a circle.
const MOST_REFERENCES: usize = 16;
const MOST_SCOPES: usize = 32;

/// An entry together with its unit.
pub(super) struct Entry<'u, 'a> {
    pub(super) unit: &'u Unit<'a>,
    pub(super) raw: DebuggingInformationEntry<Reader<'a>>,
}

impl<'u, 'a> Entry<'u, 'a> {
    pub(super) fn read(unit: &'u Unit<'a>, offset: UnitOffset) -> Option<Self> {
        Some(Self { unit, raw: unit.raw().entry(offset).ok()? })
    }

    pub(super) fn text(&self, name: gimli::DwAt) -> Option<&'a [u8]> {
        Some(self.unit.raw().attr_string(self.raw.attr_value(name)?).ok()?.slice())
    }

    pub(super) fn number(&self, name: gimli::DwAt) -> Option<u32> {
        u32::try_from(self.raw.attr(name)?.udata_value()?).ok()
    }

    /// This entry, then those that it inherits attributes from. The declaration comes last.
    pub(super) fn with_origins(self, units: &'u Units<'a>) -> impl Iterator<Item = Self> {
        let origin = |entry: &Self| {
            let reference = (entry.raw.attr_value(gimli::DW_AT_abstract_origin))
                .or_else(|| entry.raw.attr_value(gimli::DW_AT_specification))?;
            let (unit, offset) = units.follow(entry.unit, reference)?;
            Self::read(unit, offset)
        };
        std::iter::successors(Some(self), origin).take(MOST_REFERENCES)
    }

    fn scope(&self) -> Option<Self> {
        Self::read(self.unit, self.unit.outline().scope_of(self.raw.offset())?)
    }

    fn is_unnamed_type(&self) -> bool {
        matches!(self.raw.tag(), gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type)
            && self.text(gimli::DW_AT_name).is_none_or(|name| name.starts_with(b"<lambda"))
    }
}

/// The name of the function that the entry at `offset` describes or calls; `?` if it is lost.
pub(super) fn function_name<'a>(
    units: &Units<'a>,
    unit: &Unit<'a>,
    offset: UnitOffset,
) -> Arc<str> {
    if let Some(name) = unit.names.read().unwrap_or_else(PoisonError::into_inner).get(&offset) {
        return Arc::clone(name);
    }
    let origins = || Entry::read(unit, offset).into_iter().flat_map(|e| e.with_origins(units));
    let linkage_name = origins().find_map(|entry| {
        entry.text(gimli::DW_AT_linkage_name).or_else(|| entry.text(gimli::DW_AT_MIPS_linkage_name))
    });
    let name: Arc<str> = match linkage_name {
        Some(mangled) if mangled.starts_with(b"_Z") || mangled.starts_with(b"_R") => {
            demangle(&decode(mangled)).into()
        }
        // In C, a linkage name is an alias for the assembler, such as glibc's `__GI_memcpy`.
        _ => demangle(qualified_name(units, unit, offset).as_deref().unwrap_or("?")).into(),
    };
    unit.names.write().unwrap_or_else(PoisonError::into_inner).insert(offset, Arc::clone(&name));
    name
}

fn qualified_name<'a>(units: &Units<'a>, unit: &Unit<'a>, offset: UnitOffset) -> Option<String> {
    let mut parts: Vec<String> = Vec::new();
    let mut next = Entry::read(unit, offset);
    while parts.len() < MOST_SCOPES
        && let Some(entry) = next
    {
        let origins: Vec<_> = entry.with_origins(units).collect();
        let declaration = origins.last()?;
        let name = origins.iter().find_map(|entry| entry.text(gimli::DW_AT_name));
        next = declaration.scope();
        let holds_call_operator = parts.last().is_some_and(|inner| inner.starts_with("operator()"));
        parts.push(match name {
            _ if holds_call_operator && declaration.is_unnamed_type() => {
                lambda_name(declaration, next.as_ref())
            }
            Some(name) => decode(name).into_owned(),
            None if parts.is_empty() => return None,
            None if declaration.raw.tag() == gimli::DW_TAG_namespace => {
                "(anonymous namespace)".to_owned()
            }
            None => "{unnamed type}".to_owned(),
        });
    }
    parts.reverse();
    (!parts.is_empty()).then(|| parts.join("::"))
}

/// `{lambda}` for the first in its scope, then `{lambda#2}` and so on, in the order of the source.
fn lambda_name(lambda: &Entry, scope: Option<&Entry>) -> String {
    const MOST_NEIGHBOURS: usize = 1024;
    let position = |entry: &Entry| {
        (
            entry.number(gimli::DW_AT_decl_line),
            entry.number(gimli::DW_AT_decl_column),
            entry.raw.offset(),
        )
    };
    let neighbours =
        scope.into_iter().flat_map(|scope| lambda.unit.outline().scopes_in(scope.raw.offset()));
    let earlier = neighbours
        .take(MOST_NEIGHBOURS)
        .filter_map(|offset| Entry::read(lambda.unit, offset))
        .filter(|other| other.is_unnamed_type() && position(other) < position(lambda));
    match earlier.count() {
        0 => "{lambda}".to_owned(),
        count => format!("{{lambda#{}}}", count + 1),
    }
}
