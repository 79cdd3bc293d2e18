//! The files that one program's DWARF is spread over.
//!
//! Besides the program or its debug file, these are the supplementary file into which dwz moves
//! what programs share, and the `.dwo` files or the `.dwp` package of split DWARF. Each is used
//! only if it has the id that the program asks for.

use std::borrow::Cow;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gimli::{DwoId, EndianSlice, LittleEndian, Reader as _, SectionId};
use indexmap::IndexSet;
use object::Object;

use crate::code::Elf;
use crate::code::locate::{open_elf, system_debug_file};

pub(super) type Reader<'a> = EndianSlice<'a, LittleEndian>;
pub(super) type Dwarf<'a> = gimli::Dwarf<Reader<'a>>;

/// The sections that frames need. The others, such as locations, are never decompressed.
const NEEDED: [SectionId; 11] = [
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugAranges,
    SectionId::DebugCuIndex,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];

type Sections<'a> = Vec<(SectionId, Cow<'a, [u8]>)>;

self_cell::self_cell!(
    /// An ELF file with its debug sections, decompressed.
    struct DebugFile {
        owner: Elf,
        #[covariant]
        dependent: Sections,
    }
);

impl DebugFile {
    fn whole(elf: Elf) -> Self {
        Self::read(elf, &NEEDED, |id| Some(id.name()))
    }

    fn split(elf: Elf) -> Self {
        // A package's index refers to these too, and gimli checks it against them.
        let indexed = [SectionId::DebugLoc, SectionId::DebugLocLists, SectionId::DebugMacro];
        Self::read(elf, &[&NEEDED[..], &indexed, &[SectionId::DebugMacinfo]].concat(), |id| {
            id.dwo_name()
        })
    }

    fn read(elf: Elf, ids: &[SectionId], name: fn(SectionId) -> Option<&'static str>) -> Self {
        Self::new(elf, |elf| {
            ids.iter().filter_map(|&id| Some((id, elf.section(name(id)?)?.1))).collect()
        })
    }

    fn section(&self, id: SectionId) -> Reader<'_> {
        let found = self.borrow_dependent().iter().find(|(own, _)| *own == id);
        EndianSlice::new(found.map_or(&[], |(_, bytes)| bytes), LittleEndian)
    }

    fn dwarf(&self) -> Dwarf<'_> {
        let Ok(dwarf) = Dwarf::load(|id| Ok::<_, Infallible>(self.section(id)));
        dwarf
    }
}

pub(super) struct DebugFiles {
    main: DebugFile,
    supplementary: Option<DebugFile>,
    /// The paths of the program and of its debug file, beside which the other files may lie.
    homes: Vec<PathBuf>,
    packages: OnceLock<Vec<DebugFile>>,
    /// A place for the `.dwo` file of each unit of `main`.
    objects: Vec<OnceLock<Option<DebugFile>>>,
}

/// What a skeleton unit says of the unit that was split from it.
pub(super) struct Skeleton {
    /// Its position among the program's units.
    pub(super) index: usize,
    pub(super) id: DwoId,
    pub(super) compilation_dir: String,
    pub(super) dwo_name: String,
}

impl DebugFiles {
    pub(super) fn open(holder: &Elf, homes: Vec<PathBuf>) -> Self {
        let main = DebugFile::whole(holder.clone());
        let objects = main.dwarf().units().map_while(Result::ok).map(|_| OnceLock::new()).collect();
        let supplementary = find_supplementary(holder, &homes).map(DebugFile::whole);
        Self { main, supplementary, homes, packages: OnceLock::new(), objects }
    }

    pub(super) fn dwarf(&self) -> Dwarf<'_> {
        let mut dwarf = self.main.dwarf();
        if let Some(file) = &self.supplementary {
            dwarf.set_sup(file.dwarf());
        }
        dwarf
    }

    /// The sections that hold the unit which was split from `skeleton`.
    pub(super) fn split<'a>(&'a self, skeleton: &Skeleton, main: &Dwarf<'a>) -> Option<Dwarf<'a>> {
        let packaged = self.packages.get_or_init(|| self.find_packages()).iter().find_map(|file| {
            let section = |id| Ok::<_, gimli::Error>(file.section(id));
            let package = gimli::DwarfPackage::load(section, Reader::default()).ok()?;
            package.find_cu(skeleton.id, main).ok()?
        });
        packaged.or_else(|| {
            let object = self.objects[skeleton.index].get_or_init(|| self.find_object(skeleton));
            let mut dwarf = object.as_ref()?.dwarf();
            dwarf.make_dwo(main);
            Some(dwarf)
        })
    }

    /// The package of `app`, or of `app.debug`, is `app.dwp`.
    fn find_packages(&self) -> Vec<DebugFile> {
        let paths = (self.homes.iter())
            .flat_map(|home| [home.with_added_extension("dwp"), home.with_extension("dwp")]);
        let distinct: IndexSet<_> = paths.filter_map(|path| path.canonicalize().ok()).collect();
        distinct.iter().filter_map(|path| open_elf(path)).map(DebugFile::split).collect()
    }

    /// Looks where the compiler wrote the file, then where it would be had the build been moved.
    fn find_object(&self, skeleton: &Skeleton) -> Option<DebugFile> {
        let written = Path::new(&skeleton.compilation_dir).join(&skeleton.dwo_name);
        let moved = beside(&self.homes, &skeleton.dwo_name);
        let mut files = std::iter::once(written)
            .chain(moved)
            .filter_map(|path| open_elf(&path))
            .map(DebugFile::split);
        files.find(|file| split_unit(&file.dwarf(), skeleton.id).is_some())
    }
}

/// The unit of a `.dwo` file that has `id`.
pub(super) fn split_unit<'a>(dwarf: &Dwarf<'a>, id: DwoId) -> Option<gimli::Unit<Reader<'a>>> {
    let headers = dwarf.units().map_while(Result::ok);
    headers
        .filter(|header| !matches!(header.type_(), gimli::UnitType::SplitType { .. }))
        .filter_map(|header| dwarf.unit(header).ok())
        .find(|unit| unit.dwo_id == Some(id))
}

/// Each tail of the path `name`, in the folder of each of `homes`.
fn beside<'a>(homes: &'a [PathBuf], name: &'a str) -> impl Iterator<Item = PathBuf> {
    const LONGEST_TAIL: usize = 16;
    let starts = name.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]).take(LONGEST_TAIL);
    starts.flat_map(move |at| {
        homes.iter().filter_map(move |home| Some(home.parent()?.join(&name[at..])))
    })
}

fn find_supplementary(holder: &Elf, homes: &[PathBuf]) -> Option<Elf> {
    let (name, id) = supplementary_link(holder)?;
    // A relative name counts from the file itself, and debug files are often reached by a link.
    let real = holder.path.canonicalize().ok().and_then(|path| Some(path.parent()?.join(&name)));
    let paths = real.into_iter().chain(beside(homes, &name)).chain(system_debug_file(&id));
    paths.filter_map(|path| open_elf(&path)).find(|elf| {
        elf.build_id.as_ref() == Some(&id) || debug_sup(elf).is_some_and(|(_, own)| own == id)
    })
}

/// The name and the id of the supplementary file, in GNU's form or in that of DWARF 5.
fn supplementary_link(holder: &Elf) -> Option<(String, Vec<u8>)> {
    match holder.object()?.gnu_debugaltlink() {
        Ok(Some((name, id))) => Some((String::from_utf8_lossy(name).into_owned(), id.to_vec())),
        _ => debug_sup(holder),
    }
}

/// `.debug_sup` holds a version, a flag, a file name and a checksum that both files share.
fn debug_sup(elf: &Elf) -> Option<(String, Vec<u8>)> {
    let (_, bytes) = elf.section(".debug_sup")?;
    let mut rest = EndianSlice::new(bytes.get(3..)?, LittleEndian);
    let name = rest.read_null_terminated_slice().ok()?.to_string_lossy().into_owned();
    let length = rest.read_uleb128().ok()?;
    Some((name, rest.slice().get(..length as usize)?.to_vec()))
}
