//! An IR instruction between two passes, and the ways in which a pass can change it.

use std::sync::Arc;

use crate::graph::Ir;

/// Attributes that repeat where an instruction is, or that only some passes print.
const BOOKKEEPING: [&str; 16] = [
    "block",
    "loop",
    "outer_loop",
    "irreducible",
    "target",
    "env",
    "liveness",
    "ranges",
    "uses",
    "env_uses",
    "is_fixed",
    "is_split",
    "is_low",
    "is_high",
    "locations",
    "dex_file_index",
];
/// What is known of a value, as opposed to what the instruction does. It changes with its inputs.
const INFERRED: [&str; 4] = ["klass", "can_be_null", "exact", "value_can_be_null"];

/// An instruction as one pass left it.
pub(crate) struct Version {
    pub(crate) ir: Ir,
    pub(crate) block: Arc<str>,
    /// The header of its innermost loop.
    pub(crate) in_loop: Option<Arc<str>>,
    pub(super) loop_depth: usize,
}

pub(crate) struct Change {
    pub(crate) id: u32,
    pub(crate) edit: Edit,
    /// The same as `after` for an instruction that was added or removed.
    pub(crate) before: Arc<Version>,
    pub(crate) after: Arc<Version>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Edit {
    Added,
    /// With the name of the value that its users took instead.
    Removed(Option<String>),
    /// To another loop or block. Blocks that are only split or joined move nothing.
    Moved,
    /// Behind an instruction of its block that it used to precede.
    Reordered,
    Inputs,
    /// With the new ones, as in `needs_type_check:false`.
    Attributes(String),
}

impl Edit {
    /// Its key in JSON and in the page.
    pub(crate) fn key(&self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed(_) => "removed",
            Self::Moved | Self::Reordered => "moved",
            Self::Inputs | Self::Attributes(_) => "changed",
        }
    }
}

impl Version {
    /// What there is to know besides its brief text: `dex_pc:25 is_string_char_at:false`.
    pub(crate) fn details(&self) -> String {
        let brief = self.ir.brief();
        let is_news = |(_, value): &(&str, &str)| !brief.split(' ').any(|word| word == *value);
        let words = self.attributes().filter(|&(_, value)| value != "n/a").filter(is_news);
        words.map(|(key, value)| format!("{key}:{value}")).collect::<Vec<_>>().join(" ")
    }

    fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        let pairs = self.ir.text.split(' ').filter_map(|word| word.split_once(':'));
        pairs.filter(|(key, _)| !BOOKKEEPING.contains(key))
    }

    /// The attributes that have another value in `earlier`, unless there are none.
    pub(super) fn attributes_changed_since(&self, earlier: &Self) -> Option<String> {
        // The bound keeps a line of endless attributes from taking quadratic time.
        const MOST: usize = 32;
        let differs = |&(key, value): &(&str, &str)| {
            !INFERRED.contains(&key)
                && earlier.attributes().take(MOST).any(|old| old.0 == key && old.1 != value)
        };
        let changed = self.attributes().take(MOST).filter(differs);
        let words: Vec<_> = changed.map(|(key, value)| format!("{key}:{value}")).collect();
        (!words.is_empty()).then(|| words.join(" "))
    }
}

impl Change {
    /// What the pass did, with the pass as its subject: `moved it out of loop B9, to B8`.
    pub(crate) fn phrase(&self) -> String {
        let (before, after) = (&self.before, &self.after);
        match &self.edit {
            Edit::Added => format!("made it in {}", after.block),
            Edit::Removed(None) => "removed it".to_owned(),
            Edit::Removed(Some(heir)) => format!("replaced it with {heir}"),
            Edit::Moved => match self.loop_crossing() {
                Some(crossing) => format!("moved it {crossing}, to {}", after.block),
                None => format!("moved it from {} to {}", before.block, after.block),
            },
            Edit::Reordered => format!("reordered it within {}", after.block),
            Edit::Inputs => {
                let lists = [before, after].map(|it| it.ir.input_names().collect::<Vec<_>>());
                format!(
                    "changed its inputs from [{}] to [{}]",
                    lists[0].join(","),
                    lists[1].join(",")
                )
            }
            Edit::Attributes(changed) => format!("set {changed}"),
        }
    }

    /// `out of loop B9` or `into loop B9`, if it is a move of that sort.
    pub(crate) fn loop_crossing(&self) -> Option<String> {
        let (before, after) = (&self.before, &self.after);
        if self.edit != Edit::Moved || before.in_loop == after.in_loop {
            None
        } else if after.loop_depth < before.loop_depth {
            Some(format!("out of loop {}", before.in_loop.as_ref()?))
        } else {
            Some(format!("into loop {}", after.in_loop.as_ref()?))
        }
    }
}
