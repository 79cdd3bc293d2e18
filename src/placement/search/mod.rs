//! Finds on disk what describes each mapped file of a recording.

mod compiled;
mod jit_dumps;
mod kernel;
mod perf_maps;

use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::addresses::RecordedAddress;
use super::files::CodeFile;
use super::identity::Run;
use crate::code::{Identity, Locator, Mismatch, Rank};
use crate::recording::{Contents, MappedFile, Recording};
use crate::text::file_name;
pub(super) use compiled::find_early;
pub(crate) use jit_dumps::find_jit_dump;
use kernel::KernelNames;
pub(crate) use kernel::is_of_other_kernel;
use perf_maps::PerfMaps;

/// `files` are those of `recording`, and `addresses` has the recorded ones of each. Files that
/// hold no compiled Java are looked for only `with_native`.
pub(super) fn find_all(
    files: &mut [CodeFile],
    addresses: &[&[RecordedAddress]],
    recording: &Recording,
    locator: &Locator,
    with_native: bool,
) {
    let run = Run::of(recording);
    let perf_maps = PerfMaps::new(recording, &run, locator);
    let find = |(file, addresses): (&mut CodeFile, &&[RecordedAddress])| match file.mapped.contents
    {
        Contents::Anonymous { pid } if file.mapped.symbols.is_empty() => {
            perf_maps.find(file, pid, addresses);
            None
        }
        Contents::Compiled | Contents::CompiledFromCode
            if with_native || file.kind().is_compiled_java() =>
        {
            compiled::find(file, addresses, &run, locator)
        }
        _ => None,
    };
    files.iter_mut().for_each(|file| jit_dumps::attach(file, recording, locator));
    let is_unnamed_kernel = |file: &CodeFile| {
        file.mapped.contents == Contents::Kernel && file.mapped.symbols.is_empty()
    };
    let kernel = if files.iter().any(is_unnamed_kernel) { recording.kernel.as_ref() } else { None };
    let (ranks, kernel_names): (Vec<_>, _) = rayon::join(
        || files.par_iter_mut().zip(addresses).map(find).collect(),
        || Some(KernelNames::find(kernel?, recording, &run, locator)),
    );
    settle_shared_files(files, &ranks);
    if let Some(names) = kernel_names {
        files
            .iter_mut()
            .filter(|file| is_unnamed_kernel(file))
            .for_each(|file| names.give_to(file));
    }
}

/// One file on disk cannot be two different mapped files. It stays with the one that it is verified
/// for, or else with the one whose path it resembles most, or else with none.
fn settle_shared_files(files: &mut [CodeFile], ranks: &[Option<Rank>]) {
    let mut claims: FxHashMap<PathBuf, Vec<usize>> = FxHashMap::default();
    for (index, file) in files.iter().enumerate() {
        if let Some(path) = file.path().and_then(|path| std::path::absolute(path).ok()) {
            claims.entry(path).or_default().push(index);
        }
    }
    let is_doubtful = |file: &CodeFile| {
        file.identity() != Some(Identity::Verified) && file.mapped.symbols.is_empty()
    };
    // The least is the strongest.
    let claim = |index: usize| (is_doubtful(&files[index]), ranks[index].map(|it| it.shared_tail));
    let mut losers = Vec::new();
    for rivals in claims.values() {
        losers.extend(rivals.iter().copied().filter(|&index| {
            let is_beaten_by = |&rival: &usize| {
                are_namesakes(&files[index].mapped, &files[rival].mapped)
                    && claim(rival) <= claim(index)
            };
            is_doubtful(&files[index]) && rivals.iter().any(is_beaten_by)
        }));
    }
    for index in losers {
        files[index].give_up_source(Mismatch::Namesake);
    }
}

/// Whether two mapped files that found the same file on disk may have held different code.
fn are_namesakes(a: &MappedFile, b: &MappedFile) -> bool {
    match (a.contents, b.contents) {
        (Contents::Anonymous { pid: a }, Contents::Anonymous { pid: b }) => a != b,
        // Libraries of different names may lie in one APK, and a file may have several paths.
        _ => {
            a.path != b.path
                && file_name(&a.path) == file_name(&b.path)
                && (a.inode.is_none() || a.inode != b.inode)
        }
    }
}
