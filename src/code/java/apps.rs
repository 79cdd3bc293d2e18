//! Which dex files some compiled code was made from.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use super::class_path::ClassPath;
use super::search::{Search, WantedDex};
use crate::code::locate::open_elf;
use crate::code::oat::Oat;
use crate::text::file_name;

/// Without an odex or a vdex, so many APKs are searched for a class.
const MOST_UNVERIFIED: usize = 32;

/// For the code in the oat file at `path`.
pub(super) fn compiled(search: &Arc<Search>, oat: &Oat, path: &Path) -> ClassPath {
    ClassPath::new(search, wanted_by(oat, path), true)
}

/// For code that has no oat file at hand, such as the JIT's. `recorded` are the files that the
/// recordings have maps of. ART writes an odex and a vdex also for an app that it does not compile,
/// and they list its dex files. If neither is at hand, those of any APK will have to do.
pub(super) fn loaded(search: &Arc<Search>, recorded: &[String]) -> ClassPath {
    let ending_in = |end: &'static str| {
        recorded.iter().map(String::as_str).filter(move |path| path.ends_with(end))
    };
    // A recording without call stacks has no map of a file that holds no code.
    let lists = ending_in(".odex").chain(ending_in(".vdex")).chain(["base.odex", "base.vdex"]);
    let mut wanted: Vec<_> = lists
        .filter(|path| !file_name(path).starts_with("boot"))
        .filter_map(|path| search.named(path).iter().find_map(|found| listed_in(search, found)))
        .flatten()
        .collect();
    let is_verified = !wanted.is_empty();
    if !is_verified {
        let named = ending_in(".apk").flat_map(|path| search.named(path));
        wanted = (named.chain(search.containers().iter().cloned()))
            .filter(|path| path.extension().is_some_and(|extension| extension == "apk"))
            .filter_map(|path| listed_in(search, &path))
            .take(MOST_UNVERIFIED)
            .flatten()
            .collect();
    }
    let mut distinct = IndexMap::new();
    for dex in wanted {
        distinct.entry(dex.checksum).or_insert(dex);
    }
    ClassPath::new(search, distinct.into_values().collect(), is_verified)
}

/// The dex files that an odex, a vdex or an APK lists.
fn listed_in(search: &Search, path: &Path) -> Option<Vec<WantedDex>> {
    if let Some(elf) = open_elf(path) {
        return Some(wanted_by(&Oat::read(&elf).ok()?, path));
    }
    let container = search.open(path)?.ok()?;
    let apk = path.with_extension("apk").file_name()?.to_string_lossy().into_owned();
    let wanted = |checksum| WantedDex { checksum, apk: apk.clone(), described_by: path.to_owned() };
    Some(container.entries.iter().map(|entry| wanted(entry.checksum)).collect())
}

fn wanted_by(oat: &Oat, path: &Path) -> Vec<WantedDex> {
    let wanted = oat.dex_files.iter().map(|dex| WantedDex {
        checksum: dex.checksum,
        apk: dex.location.split('!').next().unwrap_or_default().to_owned(),
        described_by: path.to_owned(),
    });
    wanted.collect()
}
