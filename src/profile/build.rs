//! From input files to a profile: read, place, and rank.

use std::sync::Arc;

use anyhow::Result;
use indicatif::ProgressBar;

use super::events::{self, Event};
use super::id::FunctionId;
use super::inputs::{Depth, Inputs};
use super::model::{Lazy, Profile};
use super::ratios::Ratios;
use super::{doubts, record};
use crate::code::Locator;
use crate::code::java::Java;
use crate::code::java::mapping::Mapping;
use crate::code::kallsyms::Kallsyms;
use crate::code::source::SourceFolders;
use crate::placement::gap::GraphSources;
use crate::placement::{self, Outcome, matching, unwinding};
use crate::recording::Recording;

impl Profile {
    /// Source text is only ever read from `source_folders`.
    pub(crate) fn new(
        inputs: &Inputs,
        depth: Depth,
        source_folders: SourceFolders,
        progress: &ProgressBar,
    ) -> Result<Self> {
        let mapping = inputs.mapping.as_deref().map(Mapping::open).transpose()?;
        let mut locator = Locator::new(&inputs.symfs, inputs.recordings.iter().chain(&inputs.dump));
        locator.kallsyms =
            inputs.kallsyms.as_deref().map(Kallsyms::open).transpose()?.map(Arc::new);
        let (mut recordings, dump) = inputs.read(depth, &locator, progress)?;
        let events = events::gather(&recordings, &inputs.events)?;
        let graph_sources = GraphSources {
            dump: dump.is_some(),
            machine_code: depth == Depth::Everything || dump.is_none(),
        };

        let series: Vec<_> = (recordings.iter().enumerate())
            .map(|(number, recording)| Event::series_of(&events, number, recording))
            .collect();
        let symbolize = |recordings: &[Recording]| {
            placement::symbolize(recordings, &series, &locator, graph_sources.machine_code)
        };
        let mut placement = symbolize(&recordings);
        if unwinding::forget_other_builds(&mut recordings, &placement) {
            placement = symbolize(&recordings);
        }
        let mut diagnostics = doubts::about_recordings(&recordings, &events);
        diagnostics.extend(
            locator.kallsyms.as_ref().and_then(|it| doubts::about_kallsyms(it, &recordings)),
        );
        if let Some(dump) = &dump {
            matching::match_dump(&mut placement, dump)?;
            // Where the dump does not fit shows only until machine code fills in for it.
            diagnostics.extend(doubts::about_dump(dump, &recordings, &placement));
        }
        let hidden_callers = placement.find_hidden_callers(&recordings);
        if graph_sources.machine_code {
            placement.fall_back_on_machine_code();
        }
        diagnostics.extend(doubts::about_files(&placement, inputs));

        let mapped = recordings.iter().flat_map(|recording| &recording.files);
        let java = (depth == Depth::Everything)
            .then(|| Java::new(locator, mapped.map(|file| file.path.as_str())));

        let symbols = || placement.symbols.iter();
        let placed = symbols().filter(|symbol| !matches!(symbol.outcome, Outcome::Unplaced(_)));
        let placed = placed.map(|symbol| &symbol.costs).sum();
        let typed = inputs.primary_event.as_deref();
        let mut profile = Self {
            primary: events::choose_primary(&events, typed, &placed, &recordings)?,
            total: symbols().map(|symbol| &symbol.costs).sum(),
            ratios: Ratios::new(&events),
            filter: inputs.filter.clone(),
            function_of: vec![FunctionId(0); placement.symbols.len()],
            records: Vec::new(),
            lazy: Lazy::default(),
            events,
            dump,
            diagnostics,
            recordings,
            placement,
            hidden_callers,
            graph_sources,
            source_folders,
            java,
            mapping: None,
        };
        let records = record::gather(&profile.placement, !graph_sources.machine_code);
        profile.records = profile.ranked(records, |record| &record.costs);
        for (record, rank) in profile.records.iter().zip(0..) {
            record
                .symbols
                .iter()
                .for_each(|&symbol| profile.function_of[symbol] = FunctionId(rank));
        }
        // An annotated dump keeps its own names.
        if depth == Depth::Everything {
            profile.choose_mapping(inputs, mapping)?;
        }
        Ok(profile)
    }
}
