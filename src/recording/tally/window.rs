//! The filters that go by when and where a sample was taken: `--time` and `--cpu`.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Result, ensure};
use linux_perf_event_reader::{RecordType, SampleFormat};

use crate::recording::attrs::Attr;
use crate::recording::container::Container;
use crate::recording::filter::Filter;
use crate::recording::records;
use crate::recording::sample::Sample;
use crate::recording::survey::Survey;

/// The times of the samples to keep, if `filter` limits them. Fails if samples lack what it asks.
pub(super) fn kept_times(
    container: &Container,
    survey: &Survey,
    filter: &Filter,
) -> Result<Option<Range<u64>>> {
    let has = |field| survey.attrs.iter().any(|it: &Attr| it.layout.sample_format.contains(field));
    ensure!(
        filter.cpus.is_empty() || has(SampleFormat::CPU),
        "its samples do not say which CPU they ran on, so --cpu cannot choose among them; record \
         with `perf record --sample-cpu`"
    );
    if !filter.limits_time() {
        return Ok(None);
    }
    ensure!(
        has(SampleFormat::TIME),
        "its samples have no times, so --time cannot choose among them; record with `perf record -T`"
    );
    // Samples are not in order, so finding the first takes a walk of its own.
    let mut first = u64::MAX;
    let source = container.input.reader(container.records.clone());
    records::walk(source, container.records.start, container.expansion_limit, |record| {
        if record.kind == RecordType::SAMPLE {
            let attr = &survey.attrs[survey.attrs.of_sample(record.body)];
            let time = Sample::parse(record.body, attr).and_then(|sample| sample.time);
            first = first.min(time.unwrap_or(u64::MAX));
        }
        Ok(())
    })?;
    let after = |it: Duration| first.saturating_add(it.as_nanos().try_into().unwrap_or(u64::MAX));
    Ok(Some(filter.from.map_or(first, after)..filter.until.map_or(u64::MAX, after)))
}
