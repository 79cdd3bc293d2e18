//! An ELF file, mapped: its identity, segments and sections.

use std::borrow::Cow;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use memmap2::Mmap;
use object::{Architecture, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol};

use crate::cursor::number;
use crate::files::expansion_limit;
use crate::graph::{Address, FileOffset, Isa};

const PAGE_SIZES: [u64; 3] = [4 << 10, 16 << 10, 64 << 10];

#[derive(Clone)]
pub(crate) struct Elf {
    /// Where it was found.
    pub(crate) path: PathBuf,
    pub(crate) isa: Isa,
    pub(crate) build_id: Option<Vec<u8>>,
    /// The address of the oat header, in a file that ART compiled.
    pub(super) oat_data: Option<Address>,
    /// Those of a program that cannot be loaded anywhere else; otherwise none.
    pub(super) fixed_addresses: Range<u64>,
    map: Arc<Mmap>,
    /// Its part of the map: all of it, or an entry of an APK.
    range: Range<usize>,
    /// What a recorded offset is ahead of an offset in the ELF file.
    shift: u64,
    segments: Vec<Segment>,
    /// A separate debug file has the headers of its program, but not the bytes.
    has_code: bool,
}

#[derive(Clone)]
struct Segment {
    address: u64,
    offsets: Range<u64>,
    memory_size: u64,
    alignment: u64,
    executable: bool,
}

impl Elf {
    /// `None` unless `range` of the map is an ELF file for a known instruction set.
    pub(super) fn parse(
        path: PathBuf,
        map: Arc<Mmap>,
        range: Range<usize>,
        shift: u64,
    ) -> Option<Self> {
        let file =
            object::File::parse(map.get(range.clone())?).ok().filter(Object::is_little_endian)?;
        let isa = match file.architecture() {
            Architecture::I386 => Isa::X86,
            Architecture::X86_64 => Isa::X86_64,
            Architecture::Arm => Isa::Arm,
            Architecture::Aarch64 => Isa::Arm64,
            Architecture::Riscv64 => Isa::Riscv64,
            _ => return None,
        };
        let segments = file.segments().map(|segment| {
            let (offset, size) = segment.file_range();
            let offsets = offset..offset.saturating_add(size);
            Segment {
                address: segment.address(),
                offsets,
                memory_size: segment.size(),
                alignment: segment.align(),
                executable: segment.permissions().executable(),
            }
        });
        let oat_data =
            file.dynamic_symbols().take(16).find(|symbol| symbol.name() == Ok("oatdata"));
        let loaded = file
            .segments()
            .map(|segment| segment.address()..segment.address().saturating_add(segment.size()));
        let whole = loaded.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        let segments: Vec<_> = segments.take(64).collect();
        let text = file.section_by_name(".text").map(|text| text.file_range());
        Some(Self {
            has_code: text != Some(None)
                && segments.iter().any(|it| it.executable && !it.offsets.is_empty()),
            isa,
            fixed_addresses: whole
                .filter(|_| file.kind() == ObjectKind::Executable)
                .unwrap_or_default(),
            build_id: file.build_id().ok().flatten().map(<[u8]>::to_vec),
            oat_data: oat_data.map(|symbol| Address(symbol.address())),
            segments,
            path,
            map: Arc::clone(&map),
            range,
            shift,
        })
    }

    pub(crate) fn is_oat(&self) -> bool {
        self.oat_data.is_some()
    }

    pub(super) fn has_dwarf(&self) -> bool {
        self.object().is_some_and(|file| file.has_debug_symbols())
    }

    pub(super) fn is_go(&self) -> bool {
        /// The type and the owner of the note with Go's build id, which follows the headers.
        const NOTE: &[u8] = b"\x04\0\0\0Go\0\0";
        let has = |file: object::File| {
            [".go.buildinfo", ".gopclntab"].iter().any(|name| file.section_by_name(name).is_some())
        };
        let head = &self.data()[..self.data().len().min(PAGE_SIZES[0] as usize)];
        memchr::memmem::find(head, NOTE).is_some() || self.object().is_some_and(has)
    }

    pub(crate) fn has_code(&self) -> bool {
        self.has_code
    }

    /// Whether both are one build, though one may be stripped.
    pub(crate) fn has_same_code(&self, other: &Self) -> bool {
        match (&self.build_id, &other.build_id) {
            (Some(own), Some(other)) => own == other,
            _ => match self.section(".text") {
                Some(text) => other.section(".text") == Some(text),
                None => self.data() == other.data(),
            },
        }
    }

    pub(super) fn data(&self) -> &[u8] {
        &self.map[self.range.clone()]
    }

    pub(super) fn object(&self) -> Option<object::File<'_>> {
        object::File::parse(self.data()).ok()
    }

    /// A section's address and bytes, decompressed.
    pub(super) fn section(&self, name: &str) -> Option<(Address, Cow<'_, [u8]>)> {
        let file = self.object()?;
        let section = file.section_by_name(name)?;
        let stored = section.compressed_data().ok()?;
        let limit = expansion_limit(stored.data.len() as u64, 1 << 20).min(2 << 30);
        let bytes = (stored.uncompressed_size <= limit).then(|| stored.decompress().ok())??;
        Some((Address(section.address()), bytes))
    }

    fn code_segments(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(|segment| segment.executable)
    }

    /// The address and the stored bytes of each segment.
    pub(super) fn segments(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let stored = |segment: &Segment| self.bytes_from(Address(segment.address));
        self.segments.iter().filter_map(move |segment| Some((segment.address, stored(segment)?)))
    }

    /// The addresses of each executable segment.
    pub(super) fn code_ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.code_segments().map(|segment| {
            let stored = segment.offsets.end - segment.offsets.start;
            let size = if self.has_code { stored } else { segment.memory_size };
            segment.address..segment.address.saturating_add(size)
        })
    }

    /// Whether a loader can have mapped these recorded offsets as code. It maps a segment from its
    /// first page to its last, but a program may later change parts of that.
    pub(crate) fn can_be_mapped_as(&self, map: &Range<u64>) -> bool {
        // Some loaders first map a whole file from its start, to reserve the addresses.
        let Some(page) = page_sizes(map).next_back().filter(|_| map.start > 0) else { return true };
        self.segments.iter().enumerate().all(|(index, segment)| {
            let start = segment.offsets.start.saturating_add(self.shift);
            let end = segment.offsets.end.saturating_add(self.shift);
            if !segment.executable || !map.contains(&start) {
                return true;
            }
            let is_stretched = self.distance_to_next(index).is_some_and(|distance| {
                start.saturating_add(distance).checked_sub(map.end).is_some_and(|gap| gap < page)
            });
            let is_too_long = map.end >= end.saturating_add(page) && !is_stretched;
            // An oat file's code is never remapped in parts.
            let is_too_short = self.is_oat() && map.end < end;
            !is_too_long && !is_too_short
        })
    }

    /// If a segment is aligned for larger pages than the kernel's, Android's loader may stretch its
    /// map up to the next segment. This is how far that one's address lies ahead.
    fn distance_to_next(&self, index: usize) -> Option<u64> {
        let (segment, next) = (&self.segments[index], self.segments.get(index + 1)?);
        if !PAGE_SIZES[1..].contains(&segment.alignment) {
            return None;
        }
        next.address.checked_sub(segment.address)
    }

    /// A file without code has lost the offsets of its segments too. This takes them from `maps`,
    /// the recorded offsets of the real file's code, by finding a map of each segment's size.
    pub(crate) fn restore_offsets(&mut self, maps: &[Range<u64>]) {
        for index in 0..self.segments.len() {
            let stretched = self.distance_to_next(index);
            let segment = &mut self.segments[index];
            let start_in = |map: &Range<u64>| {
                page_sizes(map).find_map(|page| {
                    let start = map.start.checked_add(segment.address % page)?;
                    let room = map.end.checked_sub(start)?;
                    let fits = room.checked_sub(segment.memory_size).is_some_and(|it| it < page)
                        || stretched
                            .and_then(|it| it.checked_sub(room))
                            .is_some_and(|it| it < page);
                    fits.then_some(start)
                })
            };
            segment.offsets = match maps.iter().find_map(start_in) {
                Some(start) => start..start.saturating_add(segment.memory_size),
                None => 0..0,
            };
        }
    }

    /// The address of the code at a recorded offset.
    pub(crate) fn address(&self, offset: FileOffset) -> Option<Address> {
        let offset = offset.0.checked_sub(self.shift)?;
        let segment = self.code_segments().find(|segment| segment.offsets.contains(&offset))?;
        Some(Address(segment.address.wrapping_add(offset - segment.offsets.start)))
    }

    /// The bytes from `address` to the end of its segment.
    pub(super) fn bytes_from(&self, address: Address) -> Option<&[u8]> {
        if !self.has_code {
            return None;
        }
        self.segments.iter().find_map(|segment| {
            let start =
                segment.offsets.start.checked_add(address.0.checked_sub(segment.address)?)?;
            self.data()
                .get(start as usize..segment.offsets.end as usize)
                .filter(|bytes| !bytes.is_empty())
        })
    }

    /// The unsigned number of `width` bytes at `address`.
    pub(super) fn number_at(&self, address: Address, width: usize) -> Option<u64> {
        self.bytes_from(address)?.get(..width).map(number)
    }
}

/// The page sizes that `map` is aligned to, smallest first.
fn page_sizes(map: &Range<u64>) -> impl DoubleEndedIterator<Item = u64> {
    PAGE_SIZES.into_iter().filter(|&page| (map.start | map.end).is_multiple_of(page))
}
