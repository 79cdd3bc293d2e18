//! Finds the jitdump of a process. It has no build id, so its addresses and times must fit the run.

use crate::code::jitdump::JitDump;
use crate::code::{Identity, Locator, Mismatch};
use crate::files::path_from_bytes;
use crate::graph::FileOffset;
use crate::placement::files::CodeFile;
use crate::placement::gap::Gap;
use crate::recording::{CodeLoad, Contents, DumpMap, JitLog, Lookup, Recording, Runtime};
use crate::text::file_name;

/// In nanoseconds. A runtime may write a few records before it maps its dump.
const HEAD_START: u64 = 1_000_000_000;

/// This happens while the recording is read, since the loads decide where its samples go.
pub(crate) fn find_jit_dump(map: &DumpMap, locator: &Locator) -> (Lookup, Option<JitLog>) {
    let mut lookup = Lookup::Missing;
    for path in locator.jit_dumps(&path_from_bytes(map.path), map.pid) {
        match locator.open_jit_dump(&path, map.runtime == Some(Runtime::Art)) {
            Some(dump) if fits(&dump, map) => return (Lookup::Found(path), Some(log(&dump))),
            _ if !matches!(lookup, Lookup::Missing) => {}
            Some(_) => lookup = Lookup::OtherRun(path),
            None => lookup = Lookup::Damaged(path),
        }
    }
    (lookup, None)
}

/// In a container, every run has the same process id, and so the same name for its dump.
fn fits(dump: &JitDump, map: &DumpMap) -> bool {
    let Some(last) = dump.loads().map(|(_, time, ..)| time).max() else { return true };
    let is_older =
        dump.is_monotonic && map.time.is_some_and(|it| last < it.saturating_sub(HEAD_START));
    !is_older && dump.loads().any(|(_, _, range, _)| map.memory.overlap(&range))
}

fn log(dump: &JitDump) -> JitLog {
    let loads = (dump.loads()).map(|(pid, time, range, start)| CodeLoad {
        pid,
        time,
        range,
        offset: FileOffset(start.0),
    });
    JitLog { writer: dump.pid, is_monotonic: dump.is_monotonic, loads: loads.collect() }
}

/// Gives a jitdump's `file` the dump that was found. If `file` is anonymous memory of a process
/// that wrote one, this notes why the dump does not account for it.
pub(super) fn attach(file: &mut CodeFile, recording: &Recording, locator: &Locator) {
    let (Contents::JitDump { pid } | Contents::Anonymous { pid }) = file.mapped.contents else {
        return;
    };
    for mapped in recording.jit_dumps.get(&pid).into_iter().flatten() {
        let recorded = &recording.files[mapped.file as usize];
        let is_own = std::sync::Arc::ptr_eq(recorded, &file.mapped);
        if !is_own && file.mapped.contents == recorded.contents {
            continue;
        }
        let name = file_name(&recorded.path).to_owned();
        match &mapped.lookup {
            Lookup::Found(path) => {
                let Some(dump) = locator.open_jit_dump(path, false) else { continue };
                file.jit_gap = Some(Gap::NotInJitDump(name));
                file.jit_flaw = dump.flaw().map(|flaw| (dump.path().to_owned(), flaw));
                if is_own {
                    file.use_source(dump, Identity::Verified);
                }
                continue;
            }
            Lookup::OtherRun(path) => file.rejected.push((path.clone(), Mismatch::OtherRun)),
            Lookup::Damaged(path) => file.rejected.push((path.clone(), Mismatch::Damaged)),
            Lookup::Missing => {}
        }
        file.jit_gap = Some(Gap::NoJitDump(name));
    }
}
