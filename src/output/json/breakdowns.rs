//! The profile's cost by thread, by file and by interpreted method.

use serde::Serialize;

use super::figures::{CostedLine, CostsJson};
use crate::profile::Profile;
use crate::view::{Figures, View};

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

#[derive(Serialize)]
pub(super) struct InterpretedJson<'a> {
    name: String,
    costs: CostsJson<'a>,
    lines: Vec<CostedLine<'a>>,
}

pub(super) fn interpreted(view: View<'_>) -> Vec<InterpretedJson<'_>> {
    let methods = view.interpreted().into_iter().map(|row| InterpretedJson {
        name: row.name,
        costs: CostsJson(row.figures),
        lines: row.lines.into_iter().map(CostedLine::from).collect(),
    });
    methods.collect()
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
