//! The profile's cost by thread and by file.

use serde::Serialize;

use super::figures::CostsJson;
use crate::profile::Profile;
use crate::view::Figures;

#[derive(Serialize)]
pub(super) struct ThreadJson<'a> {
    pid: u32,
    tid: u32,
    name: String,
    costs: CostsJson<'a>,
}

#[derive(Serialize)]
pub(super) struct FileJson<'a> {
    file: String,
    costs: CostsJson<'a>,
}

pub(super) fn threads(profile: &Profile) -> Vec<ThreadJson<'_>> {
    let threads = profile.threads().into_iter().map(|thread| ThreadJson {
        pid: thread.pid,
        tid: thread.tid,
        name: thread.name,
        costs: CostsJson(Figures::of_profile(profile, &thread.costs)),
    });
    threads.collect()
}

pub(super) fn files(profile: &Profile) -> Vec<FileJson<'_>> {
    let files = profile.files().into_iter().map(|(file, costs)| FileJson {
        file,
        costs: CostsJson(Figures::of_profile(profile, &costs)),
    });
    files.collect()
}
