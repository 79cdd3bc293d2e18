//! Walks the samples of a recording that holds copies of stacks, and gives each with its callers.
//!
//! Each thread reads one part of the file, and unwinds each stack where it lies in the read buffer.
//! It keeps only the few other fields of a sample and the callers, until it is that part's turn.

use std::ops::Range;

use anyhow::Result;
use linux_perf_event_reader::RecordType;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::chains::{USER_MARKER, Unwound};
use crate::recording::chain_list::{Ending, Origin, Verdict};
use crate::recording::container::Container;
use crate::recording::files::Location;
use crate::recording::map_index::MapIndex;
use crate::recording::maps::{AddressSpace, ProcessAddress};
use crate::recording::parts::Part;
use crate::recording::records::{self, Record};
use crate::recording::sample::Sample;
use crate::recording::stack_copy::{Caller, RawCopy, Unwinder, Walker};
use crate::recording::survey::Survey;

/// Each thread fills caches of its own, and more would only wait for the one that adds up.
const MOST_THREADS: usize = 8;

type Visit<'a> = &'a mut dyn FnMut(Record, Option<Unwound>) -> Result<()>;

/// Calls `visit` for each sample, in the order of the file.
pub(super) fn walk(
    container: &Container,
    survey: &Survey,
    unwinder: &dyn Unwinder,
    visit: Visit,
) -> Result<()> {
    let maps = MapIndex::new(&survey.timeline.maps);
    let new_worker = || Worker {
        container,
        survey,
        walker: unwinder.walker(),
        maps: &maps,
        locations: FxHashMap::default(),
        callers: Vec::new(),
        chain: Vec::new(),
    };
    let parts = survey.parts.list();
    if let [only] = parts {
        return new_worker().walk(only, visit);
    }
    let threads = rayon::current_num_threads().min(MOST_THREADS).min(parts.len());
    let mut workers: Vec<_> = (0..threads).map(|_| (new_worker(), Waiting::default())).collect();
    for round in parts.chunks(threads) {
        let results: Vec<_> = (workers.par_iter_mut().zip(round))
            .map(|((worker, waiting), part)| {
                worker.walk(part, &mut |record, unwound| {
                    waiting.add(record, unwound);
                    Ok(())
                })
            })
            .collect();
        for ((_, waiting), result) in workers.iter_mut().zip(results) {
            result?;
            waiting.drain(visit)?;
        }
    }
    Ok(())
}

struct Worker<'a> {
    container: &'a Container<'a>,
    survey: &'a Survey,
    walker: Box<dyn Walker + 'a>,
    maps: &'a MapIndex<'a>,
    /// By address: the version of the maps in which it was last looked up, and the answer.
    locations: FxHashMap<u64, (AddressSpace, Option<Location>)>,
    callers: Vec<Caller>,
    /// The same, as the kernel would write them.
    chain: Vec<[u8; 8]>,
}

impl Worker<'_> {
    fn walk(&mut self, part: &Part, visit: Visit) -> Result<()> {
        let (Container { input, expansion_limit, .. }, attrs) =
            (self.container, &self.survey.attrs);
        let mut samples_before = part.samples_before;
        let source = input.reader(part.records.clone());
        records::walk(source, part.records.start, *expansion_limit, |record| {
            if record.kind != RecordType::SAMPLE {
                return Ok(());
            }
            let attr = &attrs[attrs.of_sample(record.body)];
            let sample = Sample::parse(record.body, attr).ok_or_else(|| record.corrupt())?;
            let verdict =
                RawCopy::of(&sample, attr).map(|copy| self.unwind(&sample, samples_before, &copy));
            samples_before += 1;
            let body = &record.body[..record.body.len() - sample.rest.len()];
            let unwound = verdict.map(|verdict| Unwound { chain: &self.chain, verdict });
            visit(Record { body, ..record }, unwound)
        })?;
        Ok(())
    }

    /// Fills [`Self::chain`].
    fn unwind(&mut self, sample: &Sample, samples_before: u64, copy: &RawCopy) -> Verdict {
        self.chain.clear();
        self.chain.push(USER_MARKER);
        let Some(isa) = copy.isa(self.survey.family) else {
            return Verdict { origin: Origin::Unwinding, ending: Ending::OtherProcessor };
        };
        let stack = copy.decode(isa);
        let timestamp = self.survey.timestamp(sample, samples_before);
        let (space, _) = self.survey.timeline.space(sample.pid, timestamp);
        let mut locate = |address| {
            let known = self.locations.entry(address).or_default();
            if known.0 != space {
                *known = (space, self.maps.find(space, ProcessAddress(address)));
            }
            known.1
        };
        self.callers.clear();
        let mut verdict = self.walker.walk(&stack, &mut locate, &mut self.callers);
        if verdict.ending == Ending::EndOfStackCopy && !copy.is_full {
            verdict.ending = Ending::UnreadableStack;
        }
        self.chain.push(stack.pc.to_le_bytes());
        for &caller in &self.callers {
            match caller {
                Caller::ReturnsTo(address) => self.chain.push(address.to_le_bytes()),
                Caller::InterruptedAt(address) => {
                    self.chain.extend([USER_MARKER, address.to_le_bytes()])
                }
            }
        }
        verdict
    }
}

/// The samples of one part, without their stacks.
#[derive(Default)]
struct Waiting {
    samples: Vec<WaitingSample>,
    bodies: Vec<u8>,
    chains: Vec<[u8; 8]>,
}

struct WaitingSample {
    /// Without its body.
    record: Record<'static>,
    body: Range<usize>,
    unwound: Option<(Range<usize>, Verdict)>,
}

impl Waiting {
    fn add(&mut self, record: Record, unwound: Option<Unwound>) {
        fn append<T: Copy>(all: &mut Vec<T>, more: &[T]) -> Range<usize> {
            all.extend_from_slice(more);
            all.len() - more.len()..all.len()
        }
        let Record { kind, misc, body, position, was_compressed } = record;
        self.samples.push(WaitingSample {
            record: Record { kind, misc, body: &[], position, was_compressed },
            body: append(&mut self.bodies, body),
            unwound: unwound.map(|it| (append(&mut self.chains, it.chain), it.verdict)),
        });
    }

    fn drain(&mut self, visit: Visit) -> Result<()> {
        for WaitingSample { record, body, unwound } in self.samples.drain(..) {
            let unwound =
                unwound.map(|(chain, verdict)| Unwound { chain: &self.chains[chain], verdict });
            visit(Record { body: &self.bodies[body], ..record }, unwound)?;
        }
        self.bodies.clear();
        self.chains.clear();
        Ok(())
    }
}
