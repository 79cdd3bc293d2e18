//! `perf-PID.map`: the names that a JIT gives its code, for Linux perf.

use std::path::{Path, PathBuf};

use super::{CodeSource, NoSymbol};
use crate::files::map_regular_file;
use crate::graph::{Address, Symbol};
use crate::text::decode;

pub(crate) struct PerfMap {
    path: PathBuf,
    /// By address.
    symbols: Vec<Symbol>,
    /// For each symbol, the furthest that it or an earlier one reaches.
    reach: Vec<u64>,
}

impl PerfMap {
    /// `None` unless `path` is a perf map.
    pub(crate) fn read(path: &Path) -> Option<Self> {
        let text = map_regular_file(path)?;
        let lines = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let lines = lines.split(|&byte| byte == b'\n').map(decode);
        let mut lines = lines.filter(|line| !line.trim().is_empty());
        // The first line shows whether this is a perf map at all.
        let mut symbols = vec![parse(&lines.next()?)?];
        symbols.extend(lines.filter_map(|line| parse(&line)));
        symbols.sort_by(|a, b| (a.start, a.size, &a.name).cmp(&(b.start, b.size, &b.name)));
        symbols.dedup();
        let ends = symbols.iter().map(|symbol| symbol.start.0.saturating_add(symbol.size.into()));
        let reach = ends.scan(0, |furthest, end| {
            *furthest = end.max(*furthest);
            Some(*furthest)
        });
        Some(Self { path: path.to_owned(), reach: reach.collect(), symbols })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn covers(&self, address: Address) -> bool {
        self.over(address).next().is_some()
    }

    /// The entries over `address`. There are several where the JIT reused it, and the map does
    /// not say when.
    fn over(&self, address: Address) -> impl Iterator<Item = &Symbol> {
        let before = self.symbols.partition_point(|symbol| symbol.start <= address);
        let within_reach =
            (0..before).rev().take_while(move |&index| self.reach[index] > address.0);
        within_reach
            .map(|index| &self.symbols[index])
            .filter(move |symbol| symbol.offset_of(address).is_some())
    }
}

impl CodeSource for PerfMap {
    fn symbol_at(&self, address: Address) -> Result<Symbol, NoSymbol> {
        let mut entries = self.over(address);
        match (entries.next(), entries.next()) {
            (Some(only), None) => Ok(only.clone()),
            (Some(_), Some(_)) => Err(NoSymbol::Reused),
            (None, _) => Err(NoSymbol::NotListed),
        }
    }

    fn symbols(&self) -> Vec<Symbol> {
        self.symbols.clone()
    }

    fn paths(&self) -> Vec<&Path> {
        vec![&self.path]
    }

    fn has_overlaps(&self) -> bool {
        true
    }
}

fn parse(line: &str) -> Option<Symbol> {
    let hex = |word: &str| u64::from_str_radix(word.trim_start_matches("0x"), 16).ok();
    let (start, rest) = line.trim().split_once(char::is_whitespace)?;
    let (size, name) = rest.trim_start().split_once(char::is_whitespace)?;
    Some(Symbol {
        start: Address(hex(start)?),
        size: hex(size)?.try_into().ok()?,
        name: name.trim_start().to_owned(),
    })
}
