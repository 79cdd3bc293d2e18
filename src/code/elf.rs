//! An ELF file, mapped: its identity, segments and sections.

use std::borrow::Cow;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use memmap2::Mmap;
use object::{Architecture, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol};

use crate::files::expansion_limit;
use crate::graph::{Address, FileOffset, Isa};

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
}

#[derive(Clone)]
struct Segment {
    address: u64,
    offsets: Range<u64>,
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
                executable: segment.permissions().executable(),
            }
        });
        let oat_data =
            file.dynamic_symbols().take(16).find(|symbol| symbol.name() == Ok("oatdata"));
        let loaded = file
            .segments()
            .map(|segment| segment.address()..segment.address().saturating_add(segment.size()));
        let whole = loaded.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        Some(Self {
            isa,
            fixed_addresses: whole
                .filter(|_| file.kind() == ObjectKind::Executable)
                .unwrap_or_default(),
            build_id: file.build_id().ok().flatten().map(<[u8]>::to_vec),
            oat_data: oat_data.map(|symbol| Address(symbol.address())),
            segments: segments.take(64).collect(),
            path,
            map: Arc::clone(&map),
            range,
            shift,
        })
    }

    pub(crate) fn is_oat(&self) -> bool {
        self.oat_data.is_some()
    }

    /// Whether it has code at all. A separate debug file has the headers but not the bytes.
    pub(super) fn has_code(&self) -> bool {
        let text = self.object().and_then(|file| Some(file.section_by_name(".text")?.file_range()));
        text != Some(None) && self.code_segments().any(|segment| !segment.offsets.is_empty())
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

    /// The addresses of each executable segment.
    pub(super) fn code_ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.code_segments()
            .map(|s| s.address..s.address.saturating_add(s.offsets.end - s.offsets.start))
    }

    /// The recorded offsets of each executable segment.
    pub(crate) fn code_offsets(&self) -> impl Iterator<Item = Range<u64>> {
        let shifted = |offset: u64| offset.saturating_add(self.shift);
        self.code_segments()
            .map(move |segment| shifted(segment.offsets.start)..shifted(segment.offsets.end))
    }

    /// The address of the code at a recorded offset.
    pub(crate) fn address(&self, offset: FileOffset) -> Option<Address> {
        let offset = offset.0.checked_sub(self.shift)?;
        let segment = self.code_segments().find(|segment| segment.offsets.contains(&offset))?;
        Some(Address(segment.address.wrapping_add(offset - segment.offsets.start)))
    }

    /// The bytes from `address` to the end of its segment.
    pub(super) fn bytes_from(&self, address: Address) -> Option<&[u8]> {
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
        let bytes = self.bytes_from(address)?.get(..width)?;
        Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}
