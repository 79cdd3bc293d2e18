//! Which of a JIT's compilers made some code, where its name says so.

use std::borrow::Cow;
use std::ops::Range;

use super::{dotnet, script};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tier<'a> {
    /// V8's copy of its interpreter's entry, which stands for a function that has no code yet.
    Interpreted,
    Sparkplug,
    Maglev,
    Turbofan,
    Liftoff,
    /// As .NET spells it, such as `QuickJitted` or `OptimizedTier1`.
    DotNet(&'a str),
}

impl<'a> Tier<'a> {
    pub(crate) fn of(full: &'a str) -> Option<Self> {
        Some(find(full)?.0)
    }

    pub(crate) fn name(self) -> &'a str {
        match self {
            Self::Interpreted => "interpreted",
            Self::Sparkplug => "baseline (Sparkplug)",
            Self::Liftoff => "baseline (Liftoff)",
            Self::Maglev => "optimized (Maglev)",
            Self::Turbofan => "optimized (TurboFan)",
            Self::DotNet(name) => name,
        }
    }
}

/// The name that all tiers of a function share.
pub(crate) fn without_tier(full: &str) -> Cow<'_, str> {
    match find(full) {
        Some((_, mark)) => [&full[..mark.start], &full[mark.end..]].concat().into(),
        None => full.into(),
    }
}

/// The tier, and the part of `full` that marks it.
fn find(full: &str) -> Option<(Tier<'_>, Range<usize>)> {
    let Some(rest) = script::without_kind(full) else {
        let (method, tier) = full.strip_suffix(']')?.rsplit_once(")[")?;
        dotnet::method(method)?;
        return Some((Tier::DotNet(tier), method.len() + 1..full.len()));
    };
    for (suffix, tier) in script::WASM_TIERS.into_iter().zip([Tier::Liftoff, Tier::Turbofan]) {
        if let Some(function) = full.strip_suffix(suffix) {
            return Some((tier, function.len()..full.len()));
        }
    }
    let tier = match rest.chars().next()? {
        '~' => Tier::Interpreted,
        '^' => Tier::Sparkplug,
        '+' => Tier::Maglev,
        '*' => Tier::Turbofan,
        _ => return None,
    };
    let name = rest.trim_start_matches(script::V8_TIERS);
    Some((tier, full.len() - rest.len()..full.len() - name.len()))
}
