//! Copies a dump in bulk, and rewrites the few spans that get figures.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;

use super::figures::Figures;
use super::rewrite::rewrite;
use crate::dump::{Dump, Text};
use crate::files::Buffers;

pub(super) fn splice(
    dump: &Dump,
    figures: &Figures,
    hot_only: bool,
    progress: &ProgressBar,
    out: &mut Buffers,
) -> Result<()> {
    progress.reset();
    progress.set_length(dump.length);
    progress.set_message("Writing");
    let mut copier = Copier { text: dump.text()?, progress, out };
    copier.run(dump, figures, hot_only).with_context(|| dump.path.display().to_string())
}

struct Copier<'a> {
    text: Text<'a>,
    progress: &'a ProgressBar,
    out: &'a mut Buffers,
}

impl Copier<'_> {
    fn run(&mut self, dump: &Dump, figures: &Figures, hot_only: bool) -> Result<()> {
        let mut methods = vec![None; dump.compilations.len()];
        for method in figures.methods.iter().map(|of| of.method) {
            method
                .compilations()
                .iter()
                .for_each(|&compilation| methods[compilation] = Some(method));
        }
        let (mut pass, mut rewritten) = (Vec::new(), Vec::new());
        for (compilation, method) in dump.compilations.iter().zip(methods) {
            if let Some((method, span)) = method.zip(compilation.disassembly()) {
                self.copy_to(compilation.name_at)?;
                self.out.put(figures.prefix(method).as_bytes())?;
                self.copy_to(span.start)?;
                pass.resize((span.end - span.start) as usize, 0);
                self.text.read_exact(&mut pass)?;
                rewritten.clear();
                ensure!(
                    pass.starts_with(b"begin_cfg")
                        && rewrite(&pass, method, figures, &mut rewritten),
                    "the dump changed while it was read; wait until the compiler has finished"
                );
                self.out.put(&rewritten)?;
            } else if hot_only && !compilation.is_metadata() {
                self.copy_to(compilation.span.start)?;
                self.text.skip_to(compilation.span.end)?;
            }
            if let Some(end) = compilation.whole_until {
                self.copy_to(end)?;
                self.text.skip_to(compilation.span.end)?;
            }
        }
        self.copy_to(dump.length)
    }

    fn copy_to(&mut self, end: u64) -> Result<()> {
        self.progress.set_position(self.text.position());
        let length = end.saturating_sub(self.text.position());
        Ok(self.out.copy(&mut self.text, length, |step| self.progress.inc(step))?)
    }
}
