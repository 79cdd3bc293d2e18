//! The symbols that simpleperf stores, in its old layout (FILE) and its new one (FILE2).
//!
//! `linux-perf-data` loses the whole table to one name in modified UTF-8, so names are bytes here.

use linux_perf_data::simpleperf_dso_type::{DSO_ELF_FILE, DSO_KERNEL_MODULE};
use prost::Message;

use crate::cursor::Cursor;
use crate::graph::{Address, Symbol};
use crate::text::decode;

#[derive(Clone)]
pub(super) struct StoredFile {
    /// One of `simpleperf_dso_type`.
    pub(super) kind: u32,
    /// The address of the first executable segment, and its offset, which the oldest files lack.
    pub(super) code_address: u64,
    pub(super) code_offset: Option<u64>,
    /// By address.
    pub(super) symbols: Vec<Symbol>,
}

impl StoredFile {
    fn new(
        kind: u32,
        code_address: u64,
        code_offset: Option<u64>,
        mut symbols: Vec<Symbol>,
    ) -> Self {
        symbols.sort_by_key(|symbol| symbol.start);
        Self {
            kind,
            code_address,
            code_offset: code_offset.filter(|&offset| offset != u64::MAX),
            symbols,
        }
    }

    /// Whether its symbols can only be found by the distance from the start of a map, because the
    /// oldest simpleperf stored no offset. Every version also stores none for a file that it could
    /// not open, but then it has no symbols either, and the offsets of the maps hold.
    pub(super) fn counts_from_code(&self) -> bool {
        self.code_offset.is_none() && !self.symbols.is_empty()
    }
}

fn symbol(address: u64, size: u32, name: &[u8]) -> Symbol {
    Symbol { start: Address(address), size, name: decode(name).into_owned() }
}

pub(super) fn parse_file(entry: &[u8]) -> Option<(String, StoredFile)> {
    let mut entry = Cursor(entry);
    let (path, kind, code_address) = (entry.c_string()?, entry.u32()?, entry.u64()?);
    let symbols = (0..entry.u32()?)
        .map(|_| Some(symbol(entry.u64()?, entry.u32()?, entry.c_string()?)))
        .collect::<Option<_>>()?;
    let code_offset = entry.u64().filter(|_| matches!(kind, DSO_ELF_FILE | DSO_KERNEL_MODULE));
    Some((decode(path).into_owned(), StoredFile::new(kind, code_address, code_offset, symbols)))
}

pub(super) fn parse_file2(entry: &[u8]) -> Option<(String, StoredFile)> {
    let file = FileMessage::decode(entry).ok()?;
    let symbols = file.symbols.iter().map(|s| symbol(s.address, s.size, &s.name)).collect();
    let code_offset = file.elf.or(file.module).unwrap_or_default().offset;
    let stored = StoredFile::new(file.kind, file.code_address, Some(code_offset), symbols);
    Some((decode(&file.path).into_owned(), stored))
}

#[derive(Message)]
struct FileMessage {
    #[prost(bytes, tag = "1")]
    path: Vec<u8>,
    #[prost(uint32, tag = "2")]
    kind: u32,
    #[prost(uint64, tag = "3")]
    code_address: u64,
    #[prost(message, repeated, tag = "4")]
    symbols: Vec<SymbolMessage>,
    #[prost(message, optional, tag = "6")]
    elf: Option<OffsetMessage>,
    #[prost(message, optional, tag = "7")]
    module: Option<OffsetMessage>,
}

#[derive(Message)]
struct SymbolMessage {
    #[prost(uint64, tag = "1")]
    address: u64,
    #[prost(uint32, tag = "2")]
    size: u32,
    #[prost(bytes, tag = "3")]
    name: Vec<u8>,
}

#[derive(Message)]
struct OffsetMessage {
    #[prost(uint64, tag = "1")]
    offset: u64,
}
