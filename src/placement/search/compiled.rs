//! Chooses among the compiled files that could be a mapped one.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::code::{Binary, Elf, Identity, Locator, Mismatch, Rank, Wanted};
use crate::graph::{Family, FileOffset};
use crate::placement::addresses::RecordedAddress;
use crate::placement::files::CodeFile;
use crate::placement::identity::{Evidence, Run, Support};
use crate::recording::MappedFile;

struct Search<'a> {
    evidence: Evidence<'a>,
    wanted: &'a Wanted<'a>,
    locator: &'a Locator,
    rejected: Vec<(PathBuf, Mismatch)>,
    /// Those of them that could be read.
    other_builds: Vec<(Elf, Mismatch)>,
}

/// A file that has passed the screening.
struct Plausible {
    elf: Elf,
    support: Support,
    rank: Rank,
}

struct Choice {
    binary: Binary,
    identity: Identity,
    rank: Rank,
}

/// Gives `file` the best compiled file that is no other build, and returns that one's rank.
pub(super) fn find(
    file: &mut CodeFile,
    addresses: &[RecordedAddress],
    run: &Run,
    locator: &Locator,
) -> Option<Rank> {
    let mapped = Arc::clone(&file.mapped);
    let mapped_at = addresses.first()?.location.offset.0;
    let wanted = Wanted::new(&mapped.path_bytes, mapped.build_id.as_deref(), mapped_at);
    let evidence = Evidence::new(&mapped, &wanted.path, addresses, file.family, run);
    let (rejected, other_builds) = Default::default();
    let mut search = Search { evidence, wanted: &wanted, locator, rejected, other_builds };
    let choice = search.choose(&mapped.extents);
    // An APK that has the right library has those for other processors too.
    let used = choice.as_ref().map(|choice| &choice.binary.elf.path);
    file.rejected = search.rejected.into_iter().filter(|(path, _)| Some(path) != used).collect();
    let Some(Choice { binary, identity, rank }) = choice else {
        file.other_builds = search.other_builds.into_iter().map(|(elf, _)| elf).collect();
        return None;
    };
    file.use_binary(Arc::new(binary), identity);
    Some(rank)
}

/// The likeliest file before any sample is known. `mapped_at` is an offset of its code.
pub(in crate::placement) fn find_early(
    mapped: &MappedFile,
    mapped_at: FileOffset,
    family: Option<Family>,
    run: &Run,
    locator: &Locator,
) -> Option<Elf> {
    let wanted = Wanted::new(&mapped.path_bytes, mapped.build_id.as_deref(), mapped_at.0);
    let evidence = Evidence::new(mapped, &wanted.path, &[], family, run);
    // Only samples could speak against such a file, so its symbols need not be read.
    let is_vouched_for = |elf: &Elf| {
        elf.has_code() && evidence.screen(elf).is_ok_and(|support| support >= Support::Strong)
    };
    let vouched_for =
        locator.candidates(&wanted).filter_map(|it| it.file.ok()).find(is_vouched_for);
    vouched_for.or_else(|| {
        let (rejected, other_builds) = Default::default();
        let mut search = Search { evidence, wanted: &wanted, locator, rejected, other_builds };
        Some(search.choose(&mapped.extents)?.binary.elf).filter(Elf::has_code)
    })
}

impl Search<'_> {
    /// The first verified file ends the search. The others wait until none has turned up.
    fn choose(&mut self, maps: &[std::ops::Range<u64>]) -> Option<Choice> {
        let (mut unverified, mut symbol_files) = (Vec::<Plausible>::new(), Vec::new());
        for candidate in self.locator.candidates(self.wanted) {
            let mut elf = match candidate.file {
                Ok(elf) => elf,
                Err(path) => {
                    self.reject_path(path, Mismatch::Damaged);
                    continue;
                }
            };
            let rank = candidate.rank;
            match self.evidence.screen(&elf) {
                Ok(support) if support >= Support::Strong && !elf.has_code() => {
                    elf.restore_offsets(maps);
                    symbol_files.push(Plausible { elf, support, rank });
                }
                // Only a build id can tie a file without code to the recording.
                _ if !elf.has_code() => {}
                Ok(support) if support >= Support::Strong => {
                    // An earlier file with the same code may have the symbols that this one lacks.
                    let twin = unverified.iter().find(|earlier| earlier.elf.has_same_code(&elf));
                    let elf = twin.map_or(elf, |twin| twin.elf.clone());
                    if let Some(choice) = self.judge(Plausible { elf, support, rank }) {
                        unverified.retain(|other| !other.elf.has_same_code(&choice.binary.elf));
                        unverified.into_iter().for_each(|it| self.reject(it.elf, Mismatch::Code));
                        return Some(choice);
                    }
                }
                Ok(support) => unverified.push(Plausible { elf, support, rank }),
                Err(mismatch) => self.reject(elf, mismatch),
            }
        }
        if let Some(choice) = self.choose_unverified(unverified) {
            return Some(choice);
        }
        // Symbols cannot be checked against samples, but a build that failed that test is known.
        symbol_files
            .retain(|it| !self.other_builds.iter().any(|(elf, _)| it.elf.has_same_code(elf)));
        symbol_files.into_iter().find_map(|file| self.judge(file))
    }

    /// The likeliest file that fits, unless a different one is as likely and fits too.
    fn choose_unverified(&mut self, mut files: Vec<Plausible>) -> Option<Choice> {
        let likelihood = |file: &Plausible| (Reverse(file.support), file.rank);
        files.sort_by_key(likelihood);
        let mut best: Option<(_, Choice)> = None;
        for file in files {
            let own = likelihood(&file);
            if let Some((likeliest, choice)) = &best
                && (own != *likeliest || choice.binary.elf.has_same_code(&file.elf))
            {
                continue;
            }
            let is_replacement = self.other_builds.iter().any(|(other, mismatch)| {
                *mismatch == Mismatch::Replaced
                    && self.evidence.is_copy_of_replacement(&file.elf, other)
            });
            if is_replacement {
                self.reject(file.elf, Mismatch::Replaced);
            } else if let Some(choice) = self.judge(file)
                && let Some((_, rival)) = best.replace((own, choice))
            {
                self.rejected.insert(0, (rival.binary.elf.path, Mismatch::Namesake));
                return None;
            }
        }
        best.map(|(_, choice)| choice)
    }

    fn judge(&mut self, Plausible { elf, support, rank }: Plausible) -> Option<Choice> {
        let debug = self.locator.debug_file(&elf, &self.wanted.path);
        let mut binary = Binary::new(elf, debug);
        binary.homes = self.locator.homes(&self.wanted.path);
        match self.evidence.verdict(&binary, support) {
            Identity::AnotherBuild(mismatch) => {
                self.reject(binary.elf, mismatch);
                None
            }
            identity => Some(Choice { binary, identity, rank }),
        }
    }

    fn reject(&mut self, elf: Elf, mismatch: Mismatch) {
        self.reject_path(elf.path.clone(), mismatch);
        self.other_builds.push((elf, mismatch));
    }

    fn reject_path(&mut self, path: PathBuf, mismatch: Mismatch) {
        // This machine's own C library is no other build of another machine's.
        if path != self.wanted.path || !is_systems(&path) || mismatch == Mismatch::Replaced {
            self.rejected.push((path, mismatch));
        }
    }
}

fn is_systems(path: &Path) -> bool {
    ["/usr/lib", "/usr/lib64", "/usr/bin", "/usr/sbin", "/lib", "/lib64", "/bin", "/sbin"]
        .iter()
        .any(|root| path.starts_with(root))
}
