//! `CodeInfo`, the bit-packed description that ART writes for each compiled method.
//!
//! A header is followed by tables. The stack maps are the first: one for each instruction at which
//! the runtime may need to know the Java stack. Each can refer to a run of inline infos, one for
//! each inlined frame, and those to the method infos that name the callees.

/// Far more than ART's limits on a method's size and on inlining allow.
const MOST_STACK_MAPS: u32 = 1 << 16;
const MOST_FRAMES: usize = 64;

/// The differences between the versions that are read.
#[derive(Clone, Copy)]
pub(super) struct Format {
    pub(super) has_code_size: bool,
    /// Before Android 13, a callee with a frame was always of its caller's dex file.
    pub(super) names_dex_files: bool,
    /// Of the instruction set. Offsets are stored in this unit.
    pub(super) alignment: u32,
}

pub(in crate::code) struct StackMap {
    /// Where the instruction ends.
    pub(in crate::code) end: u32,
    pub(in crate::code) dex_pc: u32,
    /// Outermost first.
    pub(in crate::code) inlined: Vec<InlinedFrame>,
}

pub(in crate::code) struct InlinedFrame {
    pub(in crate::code) dex_file: DexFile,
    /// In that file's table of methods.
    pub(in crate::code) method: u32,
    pub(in crate::code) dex_pc: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::code) enum DexFile {
    /// That of the compiled method.
    Same,
    /// One of the oat file's.
    Numbered(usize),
    /// One of the boot class path's.
    Boot,
}

/// Reads bits from low to high.
#[derive(Clone, Copy)]
struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    fn read(&mut self, width: u32) -> Option<u32> {
        if width > 32 {
            return None;
        }
        let end = self.position.checked_add(width as usize)?;
        let bytes = self.bytes.get(self.position / 8..end.div_ceil(8))?;
        let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let value = word >> (self.position % 8) & ((1 << width) - 1);
        self.position = end;
        Some(value as u32)
    }

    /// Fills `numbers` from a group. Each is four bits. One above 11 says instead that its value
    /// follows them all, in as many bytes as it is above.
    fn group(&mut self, numbers: &mut [u32]) -> Option<()> {
        for number in numbers.iter_mut() {
            *number = self.read(4)?;
        }
        for number in numbers.iter_mut().filter(|number| **number > 11) {
            *number = self.read((*number - 11) * 8)?;
        }
        Some(())
    }
}

/// The size of the method's code, which the header has had since Android 12.
pub(super) fn code_size(info: &[u8]) -> Option<u32> {
    let mut header = [0; 7];
    Bits { bytes: info, position: 0 }.group(&mut header)?;
    Some(header[1])
}

/// Rows of numbers, each column in as few bits as it needs.
#[derive(Clone, Copy)]
struct Table<'a> {
    rows: u32,
    widths: [u32; 8],
    cells: Bits<'a>,
}

impl<'a> Table<'a> {
    /// Reads a table's header, and skips its rows.
    fn read(bits: &mut Bits<'a>, columns: usize) -> Option<Self> {
        let mut header = [0; 9];
        bits.group(&mut header[..=columns])?;
        let [rows, widths @ ..] = header;
        let table = Self { rows, widths, cells: *bits };
        bits.position = bits.position.checked_add(table.row_width().checked_mul(rows as usize)?)?;
        Some(table)
    }

    fn row_width(&self) -> usize {
        self.widths.iter().map(|&width| width as usize).sum()
    }

    /// The outer `None` is for damage, the inner one for a cell without a value.
    fn cell(&self, row: u32, column: usize) -> Option<Option<u32>> {
        if row >= self.rows {
            return None;
        }
        let before: usize = self.widths[..column].iter().map(|&width| width as usize).sum();
        let mut bits = self.cells;
        bits.position += row as usize * self.row_width() + before;
        Some(bits.read(self.widths[column])?.checked_sub(1))
    }
}

/// The stack maps of the `CodeInfo` at `offset`, in the order of the code. Methods share equal
/// tables, so some may lie earlier in `data`.
pub(super) fn stack_maps(data: &[u8], offset: usize, format: Format) -> Option<Vec<StackMap>> {
    let mut bits = Bits { bytes: data, position: offset.checked_mul(8)? };
    let mut header = [0; 7];
    let header = &mut header[..6 + usize::from(format.has_code_size)];
    bits.group(header)?;
    let flags = *header.last()?;
    let mut table = |number: u32, columns: usize| {
        if flags >> number & 1 == 0 {
            return Some(Table { rows: 0, widths: [0; 8], cells: bits });
        }
        if flags >> (8 + number) & 1 == 0 {
            return Table::read(&mut bits, columns);
        }
        let (here, mut distance) = (bits.position, [0]);
        bits.group(&mut distance)?;
        let position = here.checked_sub(distance[0] as usize)?;
        Table::read(&mut Bits { bytes: data, position }, columns)
    };
    let (maps, _register_masks, _stack_masks) = (table(0, 8)?, table(1, 2)?, table(2, 1)?);
    let (inlined, methods) = (table(3, 6)?, table(4, if format.names_dex_files { 3 } else { 1 })?);
    if maps.rows > MOST_STACK_MAPS {
        return None;
    }
    let mut stack_maps = Vec::new();
    for row in 0..maps.rows {
        let (kind, end, dex_pc) = (maps.cell(row, 0)?, maps.cell(row, 1)??, maps.cell(row, 2)?);
        // Those of a kind mark places to jump to, such as exception handlers.
        let (None, Some(dex_pc)) = (kind, dex_pc) else { continue };
        let inlined = match maps.cell(row, 5)? {
            Some(first) => inlined_frames(&inlined, &methods, first)?,
            None => Vec::new(),
        };
        stack_maps.push(StackMap { end: end.checked_mul(format.alignment)?, dex_pc, inlined });
    }
    stack_maps.sort_by_key(|map| map.end);
    Some(stack_maps)
}

fn inlined_frames(inlined: &Table, methods: &Table, first: u32) -> Option<Vec<InlinedFrame>> {
    let mut frames = Vec::new();
    for row in (first..inlined.rows).take(MOST_FRAMES) {
        // A frame without a dex pc is `String.charAt`, which ART adds to that bounds check.
        if let Some(dex_pc) = inlined.cell(row, 1)? {
            let method = inlined.cell(row, 2)??;
            let dex_file = match (methods.cell(method, 1)?, methods.cell(method, 2)?) {
                (Some(0), _) => DexFile::Boot,
                (_, Some(number)) => DexFile::Numbered(number as usize),
                (_, None) => DexFile::Same,
            };
            frames.push(InlinedFrame { dex_file, method: methods.cell(method, 0)??, dex_pc });
        }
        let is_last = inlined.cell(row, 0)?.is_none();
        if is_last {
            return Some(frames);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Packs values of the given widths, low bits first.
    fn packed(fields: &[(u32, usize)]) -> Vec<u8> {
        let bits =
            fields.iter().flat_map(|&(value, width)| (0..width).map(move |at| value >> at & 1));
        let byte = |bits: &[u32]| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | bit as u8);
        Vec::from_iter(bits).chunks(8).map(byte).collect()
    }

    #[test]
    fn android_11_has_no_code_size_and_one_column_for_a_callee() {
        let nibbles = |values: &[u32]| values.iter().map(|&value| (value, 4)).collect::<Vec<_>>();
        let fields = [
            // The header, whose last number takes a byte: tables 0, 3 and 4 are present.
            nibbles(&[0, 2, 0, 0, 3, 12]),
            vec![(0b11001, 8)],
            // One stack map, after the sixth instruction, at dex pc 9, with inline info 0.
            nibbles(&[1, 0, 4, 4, 0, 0, 4, 0, 0, 7, 10, 1]),
            // That is the last, at dex pc 2 of method info 0.
            nibbles(&[1, 0, 4, 4, 0, 0, 0, 3, 1]),
            // Which is method 13.
            nibbles(&[1, 4, 14]),
        ];
        let format = Format { has_code_size: false, names_dex_files: false, alignment: 4 };
        let maps = stack_maps(&packed(&fields.concat()), 0, format).unwrap();
        let [StackMap { end: 24, dex_pc: 9, inlined }] = &maps[..] else { panic!("another map") };
        assert!(matches!(
            inlined[..],
            [InlinedFrame { dex_file: DexFile::Same, method: 13, dex_pc: 2 }]
        ));
    }
}
