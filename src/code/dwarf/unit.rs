//! One unit, with what has been parsed of it so far.

use std::sync::{Arc, OnceLock, RwLock};

use gimli::UnitOffset;
use rustc_hash::FxHashMap;

use super::declarations::{self, Declared};
use super::files::{Dwarf, Reader};
use super::lines::{FileTable, LineTable, SourceFile};
use super::outline::Outline;

/// Which file a unit lies in, which decides where its references to other units lead.
#[derive(Clone, Copy)]
pub(super) enum UnitKind {
    Main,
    Supplementary,
    Split,
}

pub(super) struct Unit<'a> {
    pub(super) kind: UnitKind,
    dwarf: Arc<Dwarf<'a>>,
    parsed: gimli::Unit<Reader<'a>>,
    files: OnceLock<FileTable>,
    lines: OnceLock<LineTable>,
    outline: OnceLock<Outline>,
    declarations: OnceLock<Vec<Declared<'a>>>,
    /// The names of functions, by their entries.
    pub(super) names: RwLock<FxHashMap<UnitOffset, Arc<str>>>,
}

impl<'a> Unit<'a> {
    pub(super) fn new(
        kind: UnitKind,
        dwarf: Arc<Dwarf<'a>>,
        parsed: gimli::Unit<Reader<'a>>,
    ) -> Self {
        Self {
            kind,
            dwarf,
            parsed,
            files: OnceLock::new(),
            lines: OnceLock::new(),
            outline: OnceLock::new(),
            declarations: OnceLock::new(),
            names: RwLock::default(),
        }
    }

    pub(super) fn raw(&self) -> gimli::UnitRef<'_, Reader<'a>> {
        self.parsed.unit_ref(&self.dwarf)
    }

    pub(super) fn file(&self, index: u32) -> Option<&SourceFile> {
        self.files.get_or_init(|| FileTable::new(self.raw())).get(self.raw(), index)
    }

    pub(super) fn lines(&self) -> &LineTable {
        self.lines.get_or_init(|| LineTable::parse(self.raw()))
    }

    pub(super) fn declarations(&self) -> &[Declared<'a>] {
        self.declarations.get_or_init(|| declarations::parse(self.raw()))
    }

    pub(super) fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::parse(self.raw()))
    }
}
