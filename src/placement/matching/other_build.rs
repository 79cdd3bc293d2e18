//! Whether a dump is of a compiled file that is known not to have run.
//!
//! Without the file that ran, a listing is matched by its size alone, and a change that kept the
//! size goes unseen. But if the dump equals another build, no listing of it can be relied on.

use anyhow::Result;
use rayon::prelude::*;

use crate::code::{Binary, CodeSource};
use crate::dump::{Dump, possible_sizes};
use crate::graph::patches::Likeness;
use crate::placement::gap::Gap;
use crate::placement::{Outcome, Placement};

/// Besides those that were matched, at most so many compilations are compared.
const MOST_OTHERS: usize = 4096;

/// Takes back the matches in each file whose rejected namesake the dump is of.
pub(super) fn take_back_matches(placement: &mut Placement, dump: &Dump) -> Result<()> {
    for (index, file) in placement.files.iter().enumerate() {
        for elf in file.other_builds.iter().filter(|elf| elf.is_oat()) {
            let mut matched = Vec::new();
            let mut outcomes = Vec::new();
            for function in placement.symbols.iter_mut().filter(|it| it.file == index) {
                if let Outcome::Dumped(found) = &function.outcome {
                    matched.extend(&found.compilations);
                    outcomes.push(&mut function.outcome);
                }
            }
            if !outcomes.is_empty() && is_dump_of(dump, &Binary::new(elf.clone(), None), matched)? {
                outcomes
                    .into_iter()
                    .for_each(|outcome| *outcome = Outcome::Unplaced(Gap::StaleDump));
            }
        }
    }
    Ok(())
}

/// Two builds share most methods, so a single listing that `binary` lacks clears the dump.
fn is_dump_of(dump: &Dump, binary: &Binary, mut compilations: Vec<usize>) -> Result<bool> {
    let mut functions = binary.symbols();
    functions.sort_by_key(|function| function.size);
    let is_missing = |compilation: usize| {
        let Some(graph) = dump.graph(compilation)? else { return Ok(false) };
        let sizes = possible_sizes(&graph);
        let first = functions.partition_point(|it| u64::from(it.size) < *sizes.start());
        let fitting = functions[first..].iter().take_while(|it| sizes.contains(&it.size.into()));
        let mut code = fitting.filter_map(|function| binary.code(function));
        Ok(!code.any(|code| graph.compare(code) == Likeness::Same))
    };
    let all = dump.compilations.len();
    compilations.extend((0..all).step_by(all / MOST_OTHERS + 1));
    let results = compilations.into_par_iter().map(is_missing);
    let first: Option<Result<bool>> = results.find_first(|result| !matches!(result, Ok(false)));
    Ok(first.transpose()?.is_none())
}
