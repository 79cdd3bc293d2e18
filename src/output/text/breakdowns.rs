//! The overview's threads, files, and methods that were not compiled ahead of time.

use super::cells::{self, title};
use super::page::{Cell, Column, PLAIN, Page};
use crate::profile::Profile;
use crate::text::file_name;
use crate::view::{Figures, Row, Uncompiled, thread_rows};

/// A thread or a file matters from this percentage of the profile, and a Java method from that one.
const MATTERS: f64 = 5.0;
const METHOD_MATTERS: f64 = 1.0;
const MOST_THREADS: usize = 4;

/// The shares and labels of the threads, and of the files, of which more than one matters.
pub(super) struct Parts(Vec<(&'static str, Vec<(f64, String)>)>);

impl Parts {
    pub(super) fn new(profile: &Profile) -> Self {
        let threads = thread_rows(profile, &profile.threads(), MOST_THREADS).into_iter();
        let threads = threads.map(|row| (row.figures.primary().share, row.label));
        let files = profile.files().into_iter().map(|(path, costs)| {
            (Figures::of_profile(profile, &costs).primary().share, file_name(&path).to_owned())
        });
        let mut lists = vec![("Threads", Vec::from_iter(threads)), ("Files", files.collect())];
        for (_, list) in &mut lists {
            list.retain(|&(share, _)| share >= MATTERS);
        }
        lists.retain(|(_, list)| list.len() > 1);
        Self(lists)
    }

    pub(super) fn write(&self, page: &mut Page) {
        for (heading, list) in &self.0 {
            let parts: Vec<_> =
                list.iter().map(|(share, label)| format!("{share:.0} % {label}")).collect();
            page.paragraph(&format!("  {heading:9}"), &parts.join(", "), PLAIN);
        }
    }
}

pub(super) fn write_uncompiled(page: &mut Page, methods: &[Row<Uncompiled>], most: usize) {
    let hot = methods.iter().enumerate().take(most).take_while(|(rank, row)| {
        row.figures.primary().share >= METHOD_MATTERS || *rank > 0 && most > 10
    });
    let rows = hot.map(|(_, Row { subject, figures, .. })| {
        vec![
            cells::primary(figures),
            Cell::name(subject.function.label(), PLAIN),
            title(subject.how()),
        ]
    });
    let rows: Vec<_> = rows.collect();
    if !rows.is_empty() {
        page.heading("Not compiled ahead of time", "what a baseline profile lacks");
        page.table(&[Column::Right, Column::Flexible, Column::Left], &rows);
    }
}
