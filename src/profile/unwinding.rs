//! Why many of a recording's stacks could not be unwound to their end.

use indexmap::IndexMap;

use crate::costs::percent;
use crate::diagnostic::{Diagnostic, UnwindingProblem};
use crate::recording::{Ending, Recording};

/// A cause that breaks fewer percent of the stacks off is not worth a warning.
const TOO_MANY: f64 = 10.0;

pub(super) fn doubts(recording: &Recording) -> impl Iterator<Item = Diagnostic> {
    // By the ending, and the file that it is due to.
    let mut samples: IndexMap<(Ending, Option<u32>), u64> = IndexMap::new();
    let mut all = 0;
    for (hit, chain) in recording.hits.iter().filter_map(|hit| Some((hit, hit.chain?))) {
        all += hit.cost.samples;
        let ending = recording.chains.verdict(chain).ending;
        let file = match ending {
            Ending::EndOfStackCopy => None,
            Ending::MissingFile | Ending::NoUnwindRule => {
                let outermost = recording.chains[chain].last();
                Some(outermost.map_or(hit.location, |&frame| recording.frames[frame as usize]).file)
            }
            _ => continue,
        };
        *samples.entry((ending, file)).or_default() += hit.cost.samples;
    }
    samples.sort_by_key(|&(_, file), &samples| (std::cmp::Reverse(samples), file));
    let shares = samples.into_iter().map(move |(cause, samples)| (cause, percent(samples, all)));
    shares.filter(|&(_, share)| share >= TOO_MANY).map(|((ending, file), share)| {
        let path = file.map(|file| recording.files[file as usize].shown_path().to_owned());
        let problem = match path {
            Some(path) if ending == Ending::MissingFile => UnwindingProblem::MissingFile(path),
            Some(path) => UnwindingProblem::NoTables(path),
            None => UnwindingProblem::ShortCopies,
        };
        Diagnostic::Unwinding {
            path: recording.path.clone(),
            percent: share.round() as u8,
            problem,
        }
    })
}
