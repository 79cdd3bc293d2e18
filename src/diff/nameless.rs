//! The cost that a report has no names for. A function that only the other report lists may be in
//! it, and is then neither new nor gone.

use rustc_hash::FxHashMap;

use super::pair::{Code, Pair, UNKNOWN};
use crate::text::file_name;

pub(super) struct Nameless<'a> {
    event: &'a str,
    /// By side and file name: the nameless code, and by how much its count is above that in the
    /// other report.
    by_file: FxHashMap<(usize, &'a str), (Code<'a>, u64)>,
    /// For each side, the costliest of these in a file that the other report does not have. The
    /// program may have been renamed, or have run as JIT code.
    in_other_file: [Option<(Code<'a>, u64)>; 2],
    /// The files that each side has samples in, and whether it lists any function of them.
    files: FxHashMap<(usize, &'a str), bool>,
}

impl<'a> Nameless<'a> {
    pub(super) fn new(pairs: &[Pair<'a>], event: &'a str) -> Self {
        let mut files = FxHashMap::default();
        for code in pairs.iter().flat_map(Pair::code) {
            *files.entry((code.side, file_name(code.file))).or_default() |= code.name != UNKNOWN;
        }
        let mut by_file = FxHashMap::default();
        let mut in_other_file = [None; 2];
        for pair in pairs.iter().filter(|pair| pair.representative().name == UNKNOWN) {
            let counts = pair.cost(event).map(|cost| cost.count);
            for &code in pair.sides.iter().filter_map(|side| side.first()) {
                let (side, file) = (code.side, file_name(code.file));
                let surplus = counts[side].saturating_sub(counts[1 - side]);
                let (_, sum) = by_file.entry((side, file)).or_insert((code, 0_u64));
                *sum = sum.saturating_add(surplus);
                if !files.contains_key(&(1 - side, file))
                    && in_other_file[side].is_none_or(|(_, most)| surplus > most)
                {
                    in_other_file[side] = Some((code, surplus));
                }
            }
        }
        Self { event, by_file, in_other_file, files }
    }

    /// The nameless code that may be `pair`'s, in the report that lacks `pair`.
    pub(super) fn may_hold(&self, pair: &Pair) -> Option<Code<'a>> {
        let absent = pair.absent_side()?;
        let key = (absent, file_name(pair.representative().file));
        let (code, surplus) = match self.files.get(&key) {
            Some(false) => return self.by_file.get(&key).map(|&(code, _)| code),
            Some(true) => *self.by_file.get(&key)?,
            None => self.in_other_file[absent]?,
        };
        // A quarter, because it may also have got slower or faster.
        (surplus > pair.cost(self.event)[1 - absent].count / 4).then_some(code)
    }
}
