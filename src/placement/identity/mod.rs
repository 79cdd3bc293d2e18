//! Whether a compiled file is the one that ran. Another build would put figures on the wrong code.
//!
//! [`Evidence`] is all that a recording and the file system know of one mapped file. It judges a
//! candidate in two steps: [`Evidence::screen`] reads only headers, and says how much speaks for
//! the file; [`Evidence::verdict`] reads its symbols and code, as far as doubt remains.

mod file_system;
mod instructions;

use std::path::Path;

use super::addresses::RecordedAddress;
use crate::code::{Binary, Elf, Identity, Mismatch, same_build};
use crate::files::FileStatus;
use crate::graph::{Address, Family};
use crate::names::Name;
use crate::recording::{Contents, MappedFile};
pub(super) use file_system::Run;
use file_system::{PathHistory, Sameness};

/// How much speaks for a file that nothing in its headers contradicts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Support {
    /// Only its name.
    Name,
    /// It has the number of the inode that was mapped.
    InodeNumber,
    /// It is the right file unless it was replaced or overwritten at an unlucky moment.
    Strong,
    Proof,
}

pub(super) struct Evidence<'a> {
    mapped: &'a MappedFile,
    addresses: &'a [RecordedAddress],
    family: Option<Family>,
    run: &'a Run,
    /// What lies at the recorded path now.
    occupant: Option<FileStatus>,
    history: PathHistory,
}

impl<'a> Evidence<'a> {
    /// `path` is the recorded one, or that of the archive around the file.
    pub(super) fn new(
        mapped: &'a MappedFile,
        path: &Path,
        addresses: &'a [RecordedAddress],
        family: Option<Family>,
        run: &'a Run,
    ) -> Self {
        let occupant = if path.is_absolute() { FileStatus::of(path) } else { None };
        let history = match &occupant {
            Some(file) => run.history(path, file, mapped.inode),
            None => PathHistory::Unknown,
        };
        Self { mapped, addresses, family, run, occupant, history }
    }

    /// Whether the stored build id was read from another file than the one that was mapped.
    fn has_wrong_build_id(&self) -> bool {
        !self.mapped.build_id_from_map
            && (self.mapped.is_superseded || self.history == PathHistory::ReplacedDuringRun)
    }

    pub(super) fn screen(&self, elf: &Elf) -> Result<Support, Mismatch> {
        if self.family.is_some_and(|family| family != elf.isa.family()) {
            return Err(Mismatch::Architecture);
        }
        let has_recorded_id =
            self.mapped.build_id.as_deref().map(|recorded| {
                elf.build_id.as_deref().is_some_and(|own| same_build(recorded, own))
            });
        if self.mapped.build_id_from_map {
            return if has_recorded_id == Some(true) {
                Ok(Support::Proof)
            } else {
                Err(Mismatch::BuildId)
            };
        }
        let status = FileStatus::of(&elf.path);
        let is_occupant = status
            .zip(self.occupant)
            .is_some_and(|(own, occupant)| own.inode.is_some() && own.inode == occupant.inode);
        let sameness = match status.zip(self.mapped.inode) {
            Some((status, inode)) => self.run.sameness(&status, inode, is_occupant),
            None => Sameness::Unknown,
        };
        match (has_recorded_id, sameness) {
            (_, Sameness::Untouched) => Ok(Support::Proof),
            (Some(true), _) if self.has_wrong_build_id() => Err(Mismatch::Replaced),
            (Some(true), _) => Ok(Support::Strong),
            (Some(false), _) if !self.has_wrong_build_id() => Err(Mismatch::BuildId),
            (_, Sameness::SameFile) => Ok(Support::Strong),
            _ if is_occupant && self.history != PathHistory::Unknown => Err(Mismatch::Replaced),
            (_, Sameness::SameNumber) => Ok(Support::InodeNumber),
            // It may as well be the later file, which has the better claim.
            (None, _) if self.mapped.is_superseded => Err(Mismatch::Replaced),
            _ => Ok(Support::Name),
        }
    }

    /// Whether `elf` was copied from `replacement`, the file that has taken the recorded path.
    pub(super) fn is_copy_of_replacement(&self, elf: &Elf, replacement: &Elf) -> bool {
        let times = FileStatus::of(&elf.path).zip(self.occupant);
        times.is_some_and(|(copy, occupant)| copy.changed >= occupant.modified)
            && elf.has_same_code(replacement)
    }

    pub(super) fn verdict(&self, binary: &Binary, support: Support) -> Identity {
        match self.find_mismatch(binary, support) {
            Some(mismatch) => Identity::AnotherBuild(mismatch),
            None if support >= Support::Strong => Identity::Verified,
            None => Identity::Unverified,
        }
    }

    fn find_mismatch(&self, binary: &Binary, support: Support) -> Option<Mismatch> {
        let elf = &binary.elf;
        let mut sampled = self.addresses.iter().filter(|address| address.is_sampled());
        if !elf.has_code() {
            return sampled.any(|it| self.address(elf, it).is_none()).then_some(Mismatch::Extent);
        }
        if support == Support::Proof {
            return None;
        }
        let is_vouched_for = support == Support::Strong;
        if !is_vouched_for {
            if !self.stored_symbols_agree(binary) {
                return Some(Mismatch::Symbols);
            }
            // Stored symbols are the better evidence, and hold whatever a loader does to maps.
            let is_named = |it: &RecordedAddress| {
                self.mapped.stored_symbol(self.mapped.address(it.location.offset)).is_some()
            };
            let was_mapped = || {
                self.mapped.extents.iter().all(|map| elf.can_be_mapped_as(map))
                    && sampled.clone().all(|it| self.address(elf, it).is_some())
            };
            if !sampled.clone().any(is_named) && !was_mapped() {
                return Some(Mismatch::Extent);
            }
        }
        let points = self.addresses.iter().filter_map(|it| Some((self.address(elf, it)?, it)));
        instructions::contradict(binary, points.collect(), is_vouched_for)
            .then_some(Mismatch::Instructions)
    }

    /// `None` if the file has no code there.
    fn address(&self, elf: &Elf, recorded: &RecordedAddress) -> Option<Address> {
        match self.mapped.contents {
            Contents::Compiled => elf.address(recorded.location.offset),
            _ => Some(self.mapped.address(recorded.location.offset)),
        }
    }

    fn stored_symbols_agree(&self, binary: &Binary) -> bool {
        let is_oat = binary.elf.is_oat();
        self.mapped.symbols.iter().filter(|stored| !stored.name.starts_with("oat")).all(|stored| {
            let Some(found) = binary.declared_at(stored.start) else {
                // A stripped file lists no thunks, and a native one may list few functions.
                return !(is_oat && stored.name.contains('('));
            };
            // Native functions have aliases, and a stripped file has no names.
            let is_named_alike = !is_oat
                || found.name.is_empty()
                || Name::new(&found.name).path == Name::new(&stored.name).path;
            (found.start, found.size) == (stored.start, stored.size) && is_named_alike
        })
    }
}
