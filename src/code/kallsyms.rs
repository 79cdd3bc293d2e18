//! A copy of `/proc/kallsyms`: the names of a kernel's functions, and of its modules'.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use super::{CodeSource, NoSymbol};
use crate::graph::{Address, Symbol};
use crate::text::decode;

/// That of a large kernel with all its modules has about 30 MiB.
const LARGEST_KALLSYMS: u64 = 256 << 20;
/// The list has no sizes, so a function reaches to the next symbol. No function is larger than this.
const LARGEST_FUNCTION: u64 = 1 << 20;
const PAGE: u64 = 4096;

pub(crate) struct Kallsyms {
    /// `None` for one that a recording holds.
    path: Option<PathBuf>,
    text: Vec<u8>,
    /// By address.
    entries: Vec<Entry>,
}

/// One line. Its ranges are of [`Kallsyms::text`].
struct Entry {
    address: u64,
    name: Range<u32>,
    /// Empty in the kernel itself.
    module: Range<u32>,
    is_code: bool,
}

impl Kallsyms {
    /// The file that the user named.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let read = || {
            let list = Self::read(path)?;
            ensure!(
                !list.entries.is_empty(),
                "it lists no symbols; give --kallsyms a copy of /proc/kallsyms"
            );
            ensure!(
                !list.is_hidden(),
                "its addresses are all zero, because kptr_restrict hid them; copy /proc/kallsyms \
                 as root, after `sysctl kernel.kptr_restrict=0`"
            );
            Ok(list)
        };
        read().with_context(|| path.display().to_string())
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        // Files in /proc have no size and cannot be mapped.
        let mut text = Vec::new();
        File::open(path)
            .and_then(|file| {
                text.reserve(file.metadata()?.len().min(LARGEST_KALLSYMS) as usize + 1);
                file.take(LARGEST_KALLSYMS + 1).read_to_end(&mut text)
            })
            .map_err(|error| {
                anyhow!("cannot read it: {error}; check the path given to --kallsyms")
            })?;
        ensure!(
            text.len() as u64 <= LARGEST_KALLSYMS,
            "it is larger than {} MiB, which no kernel's symbols are; give --kallsyms a copy of \
             /proc/kallsyms",
            LARGEST_KALLSYMS >> 20
        );
        Ok(Self { path: Some(path.to_owned()), ..Self::parse(text) })
    }

    /// Lines that are not symbols are passed over.
    pub(crate) fn parse(mut text: Vec<u8>) -> Self {
        text.truncate(LARGEST_KALLSYMS as usize);
        let mut start = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let mut entries = Vec::new();
        for end in memchr::memchr_iter(b'\n', &text).chain([text.len()]) {
            entries.extend(Entry::parse(&text, start..end));
            start = end + 1;
        }
        entries.sort_by_key(|entry| entry.address);
        Self { path: None, text, entries }
    }

    /// Whether the kernel wrote zeros for the addresses, as it does for most users.
    pub(crate) fn is_hidden(&self) -> bool {
        self.entries.last().is_some_and(|highest| highest.address == 0)
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The address of a symbol of the kernel itself.
    pub(crate) fn address_of(&self, name: &str) -> Option<u64> {
        let is_it = |it: &&Entry| it.module.is_empty() && self.text(&it.name) == name.as_bytes();
        self.entries.iter().find(is_it).map(|entry| entry.address)
    }

    pub(crate) fn has_symbol_at(&self, address: u64) -> bool {
        self.entries.binary_search_by_key(&address, |entry| entry.address).is_ok()
    }

    /// The name of the module whose first symbol lies in the page at `address`.
    pub(crate) fn module_at(&self, address: u64) -> Option<&[u8]> {
        let at = self.entries.partition_point(|entry| entry.address < address);
        let first = self.entries.get(at).filter(|first| first.address - address < PAGE)?;
        let module = self.text(&first.module);
        let has_earlier_code = self.entries[..at]
            .last()
            .is_some_and(|it| it.is_code && self.text(&it.module) == module);
        (!module.is_empty() && !has_earlier_code).then_some(module)
    }

    fn text(&self, range: &Range<u32>) -> &[u8] {
        &self.text[range.start as usize..range.end as usize]
    }
}

impl Entry {
    /// `ffffffffc0a01000 t name [module]`.
    fn parse(text: &[u8], line: Range<usize>) -> Option<Self> {
        let line = text[line].trim_ascii();
        // Addresses have 64 bits or 32.
        let digits = if line.get(8) == Some(&b' ') { 8 } else { 16 };
        let (digits, [b' ', kind, b' ', rest @ ..]) = line.split_at_checked(digits)? else {
            return None;
        };
        let (name, module) = match rest.strip_suffix(b"]") {
            Some(rest) => {
                let bracket = memchr::memrchr(b'[', rest)?;
                (rest[..bracket].trim_ascii_end(), &rest[bracket + 1..])
            }
            None => (rest, &[][..]),
        };
        let range = |part: &[u8]| {
            let start = text.element_offset(part.first()?)? as u32;
            Some(start..start + part.len() as u32)
        };
        // ARM marks the start of code and of data with symbols such as `$x`.
        if name.starts_with(b"$") {
            return None;
        }
        Some(Self {
            address: digits.iter().try_fold(0, |number, &digit| {
                Some(number << 4 | u64::from(char::from(digit).to_digit(16)?))
            })?,
            name: range(name)?,
            module: range(module).unwrap_or_default(),
            is_code: b"tTwW".contains(kind) && !matches!(name, b"_etext" | b"_einittext"),
        })
    }
}

/// The functions of the kernel itself or of one module, where a recording had them.
pub(crate) struct KernelSymbols {
    pub(crate) list: Arc<Kallsyms>,
    /// Empty for the kernel itself.
    pub(crate) module: Vec<u8>,
    /// What a recorded address is ahead of a listed one. Each boot puts the kernel elsewhere.
    pub(crate) shift: u64,
}

impl KernelSymbols {
    /// The function of an entry. Of several names for an address the last counts, as in perf.
    fn symbol(&self, index: usize) -> Option<Symbol> {
        let Self { list, module, shift } = self;
        let entry = &list.entries[index];
        let size = match list.entries.get(index + 1) {
            Some(next) if next.address - entry.address <= LARGEST_FUNCTION => {
                next.address - entry.address
            }
            _ => PAGE - entry.address % PAGE,
        };
        (entry.is_code && size > 0 && list.text(&entry.module) == module).then(|| Symbol {
            start: Address(entry.address.wrapping_add(*shift)),
            size: size as u32,
            name: decode(list.text(&entry.name)).into_owned(),
        })
    }
}

impl CodeSource for KernelSymbols {
    fn symbol_at(&self, address: Address) -> Result<Symbol, NoSymbol> {
        let listed = address.0.wrapping_sub(self.shift);
        let after = self.list.entries.partition_point(|entry| entry.address <= listed);
        let symbol = after.checked_sub(1).and_then(|index| self.symbol(index));
        symbol.filter(|symbol| symbol.offset_of(address).is_some()).ok_or(NoSymbol::NotListed)
    }

    fn symbols(&self) -> Vec<Symbol> {
        (0..self.list.entries.len()).filter_map(|index| self.symbol(index)).collect()
    }

    fn paths(&self) -> Vec<&Path> {
        Vec::from_iter(self.list.path())
    }
}
