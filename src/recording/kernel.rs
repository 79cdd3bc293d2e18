//! What a recording says about its kernel, by which a list of symbols is known to be that kernel's.

use super::files::{KERNEL_PATH, Map};
use crate::cursor::Cursor;
use crate::text::decode;

/// The most of simpleperf's copy of `/proc/kallsyms` that is kept.
const LARGEST_STORED_LIST: usize = 256 << 20;
const KERNEL_SYMBOL_RECORD: u32 = 32769;

#[derive(Default)]
pub(crate) struct Kernel {
    /// A symbol, usually `_text`, and its address. That is zero if the recorder could not see it.
    pub(crate) reference: Option<(String, u64)>,
    /// Where the recorder took the kernel to end.
    pub(crate) end: u64,
    /// Where each module starts.
    pub(crate) modules: Vec<u64>,
    pub(crate) build_id: Option<Vec<u8>>,
    /// As `uname -r` gives it.
    pub(crate) release: Option<String>,
    /// The text of `/proc/kallsyms`, if simpleperf stored it.
    pub(crate) stored_list: Vec<u8>,
    /// Whether the pieces that come now are of that.
    is_in_list: Option<bool>,
}

impl Kernel {
    /// `map` is the kernel's or a module's.
    pub(super) fn note_map(&mut self, map: &Map) {
        let Some(symbol) = map.path.strip_prefix(KERNEL_PATH) else {
            return self.modules.push(map.range.start);
        };
        if !symbol.is_empty() {
            // Such a map has the symbol's address where others have an offset.
            self.reference = Some((decode(symbol).into_owned(), map.offset));
        }
        self.end = map.range.end;
        self.build_id.clone_from(&map.build_id);
    }

    /// The body of simpleperf's record of kernel symbols.
    pub(super) fn add_list(&mut self, body: &[u8]) {
        self.stored_list = Cursor(body).sized().unwrap_or_default().to_vec();
    }

    /// simpleperf cuts a long record into pieces, with its header in the first.
    pub(super) fn add_piece(&mut self, mut piece: &[u8]) {
        /// A record's header, and the length of the text.
        const HEAD: usize = 8 + 4;
        if self.is_in_list.is_none() {
            self.is_in_list = Some(Cursor(piece).u32() == Some(KERNEL_SYMBOL_RECORD));
            piece = piece.get(HEAD..).unwrap_or_default();
        }
        if self.is_in_list == Some(true) && self.stored_list.len() < LARGEST_STORED_LIST {
            self.stored_list.extend(piece);
        }
    }

    pub(super) fn end_pieces(&mut self) {
        self.is_in_list = None;
    }
}
