//! Where ART puts the fields of an object. Their offsets tell one load from another.

use rustc_hash::FxHashMap;

/// The fields that a class adds to its superclass's.
pub(super) struct Layout {
    pub(super) offsets: FxHashMap<String, u32>,
    /// Where the fields of a subclass start.
    pub(super) end: u32,
}

/// The size of an object of one of the platform's classes that apps often extend.
pub(super) fn platform_size(class: &str) -> Option<u32> {
    match class {
        "java.lang.Object" | "java.lang.Number" | "java.lang.Record" => Some(8),
        "java.lang.Enum" => Some(16),
        _ => None,
    }
}

impl Layout {
    /// `fields` are in the dex file's order, each with the first letter of its type's descriptor.
    pub(super) fn new(start: u32, mut fields: Vec<(String, u8)>) -> Self {
        // References come first, and then the other types from large to small.
        let place = |letter: u8| b"JDIFCSZB".iter().position(|&own| own == letter);
        fields.sort_by_key(|&(_, letter)| place(letter));
        let (mut end, mut gap) = (start, 0..0);
        let mut offsets = FxHashMap::default();
        for (name, letter) in fields {
            let size = place(letter).map_or(4, |place| 8 >> (place / 2));
            // Aligning a field can leave a gap, which smaller ones then fill.
            let in_gap = u32::next_multiple_of(gap.start, size);
            if in_gap + size <= gap.end {
                gap.start = in_gap + size;
                offsets.insert(name, in_gap);
                continue;
            }
            let offset = end.next_multiple_of(size);
            if offset > end {
                gap = end..offset;
            }
            offsets.insert(name, offset);
            end = offset + size;
        }
        Self { offsets, end }
    }
}
