//! From a file to a stored report, or to one message that says why not.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::stored::{Method, Report, Whole};
use crate::files::{Format, Input, Wanted};
use crate::text::{clipped, grouped};

/// The newest `format_version` that [`super::stored`] describes.
const NEWEST_VERSION: u64 = 1;
const MOST_BYTES: u64 = 768 << 20;
/// A value of three bytes can take a hundred once parsed, so the file's size does not bound memory.
const MOST_VALUES: usize = 4_000_000;

const BOM: &[u8] = b"\xef\xbb\xbf";
const MAKE_ONE: &str = "write one with `perf2cfg report -o NAME.json`";
const NARROW_IT: &str = "write a smaller one with `perf2cfg report --dso NAME` or with a METHOD";

/// `-` is standard input.
pub(super) fn report(path: &Path) -> Result<Report> {
    let is_stdin = path == Path::new("-");
    let label = if is_stdin { "standard input".to_owned() } else { path.display().to_string() };
    let bytes = if is_stdin { contents(io::stdin().lock()) } else { open(path).and_then(contents) };
    let mut report = bytes.and_then(|bytes| parse(&bytes)).with_context(|| label.clone())?;
    super::spelling::update(&mut report);
    Ok(Report { label, ..report })
}

pub(super) fn blocks<Block: DeserializeOwned>(method: &Method) -> Result<Vec<Block>> {
    serde_json::from_str(method.blocks.get())
        .map_err(|error| anyhow!("in its `blocks`, {}", clipped(&error.to_string())))
}

/// About how many values the graph of `method` has.
pub(super) fn size(method: &Method) -> usize {
    values_in(method.blocks.get())
}

/// How many more values of graphs one step of a comparison may parse.
pub(super) struct Budget(usize);

impl Budget {
    pub(super) fn new() -> Self {
        Self(MOST_VALUES)
    }

    /// Whether that many were left.
    pub(super) fn spend(&mut self, values: usize) -> bool {
        let is_left = values <= self.0;
        if is_left {
            self.0 -= values;
        }
        is_left
    }

    /// The blocks of `method`, unless they are too many or damaged.
    pub(super) fn blocks<Block: DeserializeOwned>(
        &mut self,
        method: &Method,
    ) -> Option<Vec<Block>> {
        if self.spend(size(method)) { blocks(method).ok() } else { None }
    }
}

/// About how many values some JSON holds, however it is laid out.
fn values_in(json: &str) -> usize {
    memchr::memchr_iter(b',', json.as_bytes()).count()
}

fn open(path: &Path) -> Result<File> {
    ensure!(!path.is_dir(), "this is a folder; name the report in it");
    let file =
        File::open(path).map_err(|error| anyhow!("cannot open it: {error}; check the path"))?;
    check_length(file.metadata()?.len())?;
    Ok(file)
}

fn check_length(length: u64) -> Result<()> {
    ensure!(
        length <= MOST_BYTES,
        "this is larger than {} MiB, the limit for a JSON report; {NARROW_IT}",
        MOST_BYTES >> 20
    );
    Ok(())
}

/// Looks at the first bytes before it reads on, so that an endless stream is refused at once.
fn contents(source: impl Read) -> Result<Vec<u8>> {
    let unreadable = |error| anyhow!("cannot read it: {error}; check the path");
    let (mut source, mut bytes) = (source.take(MOST_BYTES + 1), Vec::new());
    source.by_ref().take(Input::HEAD).read_to_end(&mut bytes).map_err(unreadable)?;
    match Format::of(&bytes) {
        Format::Report | Format::Blank => {}
        other => return Err(other.instead_of(Wanted::Report)),
    }
    source.read_to_end(&mut bytes).map_err(unreadable)?;
    check_length(bytes.len() as u64)?;
    Ok(bytes)
}

fn parse(bytes: &[u8]) -> Result<Report> {
    let text = str::from_utf8(bytes.strip_prefix(BOM).unwrap_or(bytes)).map_err(|error| {
        let cause = if error.error_len().is_some() { "is not UTF-8" } else { "is cut short" };
        anyhow!("this {cause} at byte {}, so it is no JSON report; {MAKE_ONE}", error.valid_up_to())
    })?;
    check_version(text)?;
    check_values(text)?;
    from_json(text)
}

/// Comes first, because a newer version may have changed everything else.
fn check_version(text: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Header {
        format_version: Option<Whole>,
        diff_version: Option<IgnoredAny>,
    }
    let header: Header = from_json(text)?;
    match header.format_version.map(|Whole(version)| version) {
        Some(1..=NEWEST_VERSION) => Ok(()),
        Some(version @ 1..) => bail!(
            "its format_version is {version}, which is newer than the {NEWEST_VERSION} that this \
             perf2cfg reads; upgrade perf2cfg"
        ),
        _ if header.diff_version.is_some() => {
            bail!("this is the output of `perf2cfg diff`, not a report; {MAKE_ONE}")
        }
        _ => bail!("this JSON is not a report: it has no valid format_version; {MAKE_ONE}"),
    }
}

fn check_values(text: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Skim<'a> {
        #[serde(borrow)]
        methods: Vec<Unparsed<'a>>,
    }
    #[derive(Deserialize)]
    struct Unparsed<'a> {
        #[serde(borrow)]
        blocks: &'a RawValue,
        #[serde(borrow)]
        edges: Option<&'a RawValue>,
    }
    let all = values_in(text);
    if all <= MOST_VALUES {
        return Ok(());
    }
    let methods = from_json::<Skim>(text)?.methods;
    let unparsed =
        methods.iter().flat_map(|method| method.edges.into_iter().chain([method.blocks]));
    ensure!(
        all - unparsed.map(|raw| values_in(raw.get())).sum::<usize>() <= MOST_VALUES,
        "this has more than {} values outside its graphs, the limit for a JSON report; {NARROW_IT}",
        grouped(MOST_VALUES as u64)
    );
    Ok(())
}

fn from_json<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        let cause = match error.classify() {
            Category::Eof => "this JSON is cut short",
            Category::Syntax | Category::Io => "this is not valid JSON",
            Category::Data => "this JSON is not a valid report",
        };
        anyhow!("{cause}: {}; {MAKE_ONE}", clipped(&error.to_string()))
    })
}
