//! How each value changes from one iteration to the next.

use super::region::Region;
use super::sums::{Sum, sums};
use super::values::{Access, Source, Values};
use crate::graph::Graph;
use crate::isa::Formula;

/// An index that reaches no further than this many bytes stays in a core's own caches.
const SMALL_TABLE: u64 = 64 << 10;
/// A counter that is multiplied by more than this, and then cut down, is being hashed.
const LONGEST_STRIDE: u64 = 1 << 16;
/// How many masks and joins are followed in the search for a counter's step.
const MOST_DETOURS: usize = 24;
const ROUNDS: usize = 4;

/// From the most regular to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Motion {
    Invariant,
    /// It stays near its last value: a counter that some iterations skip, or a small index.
    Creeping,
    /// An induction variable. Its stride is `None` if that is only known at run time.
    Steady(Option<i64>),
    /// It advances by amounts that come from data.
    Skipping,
    /// Loaded, hashed or returned.
    Irregular,
}

impl Motion {
    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Steady(one), Self::Steady(other)) => {
                Self::Steady(one.zip(other).map(|(one, other)| one.wrapping_add(other)))
            }
            _ => self.max(other),
        }
    }

    /// After its lowest `bits` were dropped, or its highest.
    fn cut(self, bits: u8) -> Self {
        match self {
            Self::Invariant | Self::Creeping => self,
            Self::Steady(Some(stride)) => match stride.unsigned_abs() >> bits.min(63) {
                0 => Self::Creeping,
                1..LONGEST_STRIDE => Self::Steady(Some(stride >> bits.min(63))),
                _ => Self::Irregular,
            },
            _ => Self::Irregular,
        }
    }
}

/// What is known of the values of one region. A value goes by its number.
pub(crate) struct Dataflow {
    pub(super) values: Values,
    pub(super) sums: Vec<Sum>,
    // These run parallel to the values.
    motions: Vec<Motion>,
    /// How far apart its values can lie.
    ranges: Vec<u64>,
    from_data: Vec<bool>,
}

impl Dataflow {
    /// `None` if the region is too large, or has an instruction whose effects are not known.
    pub(crate) fn new(graph: &Graph, region: &Region) -> Option<Self> {
        let values = Values::new(graph, region)?;
        let (count, carried) = (values.all.len(), values.carried());
        let mut flow = Self {
            sums: sums(&values),
            values,
            motions: vec![Motion::Irregular; count],
            ranges: vec![u64::MAX; count],
            from_data: vec![false; count],
        };
        // Each round settles more of the carried values: the invariant ones, then the counters that
        // step by those, and then what is computed from the counters.
        for round in 1..=ROUNDS {
            for number in carried.clone() {
                flow.settle_carried(number, round == ROUNDS);
            }
            for number in carried.end..count {
                flow.motions[number] = flow.derive_motion(number);
                flow.ranges[number] = flow.derive_range(number);
                flow.from_data[number] = flow.derive_from_data(number);
            }
        }
        Some(flow)
    }

    pub(crate) fn accesses(&self) -> &[Access] {
        &self.values.accesses
    }

    /// What the branch at `at` tests, where the call leads, or what the division divides by.
    pub(crate) fn subject(&self, at: usize) -> Option<usize> {
        self.values.subjects.get(&at).copied()
    }

    pub(crate) fn motion(&self, value: usize) -> Motion {
        let term = |&(value, factor): &(usize, i64)| match self.motions[value] {
            Motion::Invariant => Motion::Invariant,
            _ if self.ranges[value].saturating_mul(factor.unsigned_abs()) <= SMALL_TABLE => {
                Motion::Creeping
            }
            Motion::Steady(stride) => Motion::Steady(stride.map(|it| it.wrapping_mul(factor))),
            other => other,
        };
        self.sums[value].terms.iter().map(term).fold(Motion::Invariant, Motion::plus)
    }

    /// Whether it depends on what was loaded, returned or hashed, and not just on counters.
    pub(crate) fn is_from_data(&self, value: usize) -> bool {
        self.from_data[value]
    }

    /// The distance from one address to another, if it is always the same.
    pub(crate) fn distance(&self, from: usize, to: usize) -> Option<i64> {
        let (from, to) = (&self.sums[from], &self.sums[to]);
        (from.terms == to.terms).then(|| to.constant.wrapping_sub(from.constant))
    }

    /// Whether `access` is `rows[i][j]` with a fixed `j`. A pointer has `pointer_size` bytes.
    pub(crate) fn walks_column(&self, access: &Access, pointer_size: u8) -> bool {
        let terms = &self.sums[access.address].terms;
        let mut moving = terms.iter().filter(|term| self.motions[term.0] != Motion::Invariant);
        let (Some(&(row, 1)), None) = (moving.next(), moving.next()) else { return false };
        let row = &self.values.all[row];
        terms.len() > 1
            // arm64 loads two pointers at once.
&& [pointer_size, 2 * pointer_size].iter().any(|&size| row.source == Source::Load { size })
            && matches!(self.motion(row.inputs[0]), Motion::Steady(_))
    }

    /// Whether `address` has an index that wraps around by a mask, as in a ring or a hash table.
    pub(crate) fn wraps(&self, address: usize) -> bool {
        let is_masked = |sum: usize| {
            let mut sources =
                self.sums[sum].terms.iter().map(|term| self.values.all[term.0].source);
            self.ranges[sum] > SMALL_TABLE
                && sources.any(|it| matches!(it, Source::Computed(Formula::Masked(_))))
        };
        let mut terms = self.sums[address].terms.iter().map(|term| &self.values.all[term.0]);
        is_masked(address)
            || terms
                .any(|it| it.source == Source::Carried && it.inputs.iter().copied().any(is_masked))
    }

    fn settle_carried(&mut self, carried: usize, is_last_round: bool) {
        let inputs = &self.values.all[carried].inputs;
        let mut budget = MOST_DETOURS;
        let steps = inputs.iter().map(|&next| self.step(carried, next, &mut budget));
        // One that is no counter itself may hold the last value of a counter.
        let inherited =
            inputs.iter().map(|&next| self.motion(next)).max().unwrap_or(Motion::Irregular);
        let motion = steps.reduce(either).flatten().unwrap_or(inherited.max(Motion::Creeping));
        let holds_data = inputs.iter().any(|&next| self.from_data[next]);
        let is_kept = inputs.iter().all(|&next| self.sums[next] == Sum::of(carried));
        let range = inputs.iter().map(|&next| self.ranges[next]).max().unwrap_or(u64::MAX);
        self.motions[carried] = if is_kept { Motion::Invariant } else { motion };
        self.ranges[carried] = if is_kept { 0 } else { range };
        self.from_data[carried] = match self.motions[carried] {
            Motion::Invariant | Motion::Steady(_) => false,
            _ if !is_last_round => false,
            Motion::Creeping => holds_data,
            Motion::Skipping | Motion::Irregular => true,
        };
    }

    /// How `carried` moves if `next` is its next value, provided that `next` is `carried` plus
    /// something. `budget` bounds the search.
    fn step(&self, carried: usize, next: usize, budget: &mut usize) -> Option<Motion> {
        let Sum { terms, constant } = &self.sums[next];
        let mut candidates = terms.iter().filter(|term| term.1 == 1);
        let (own, mut motion) =
            candidates.find_map(|&(it, _)| Some((it, self.detour(carried, it, budget)?)))?;
        if motion != Motion::Creeping {
            motion = motion.plus(Motion::Steady(Some(*constant)));
        }
        for &(value, factor) in terms.iter().filter(|term| term.0 != own) {
            motion = match self.motions[value] {
                Motion::Invariant => motion.plus(Motion::Steady(None)),
                _ if self.ranges[value] <= 0xff && motion < Motion::Skipping => Motion::Creeping,
                _ if factor > 0 => motion.max(Motion::Skipping),
                _ => return None,
            };
        }
        Some(motion)
    }

    /// The same for a value that is no sum: `carried` itself, or a counter that wraps around or
    /// that differs by path.
    fn detour(&self, carried: usize, value: usize, budget: &mut usize) -> Option<Motion> {
        if value == carried {
            return Some(Motion::Steady(Some(0)));
        }
        let value = &self.values.all[value];
        let is_mask = matches!(value.source, Source::Computed(Formula::Masked(_)));
        if !is_mask && !matches!(value.source, Source::Join | Source::Computed(Formula::Choice)) {
            return None;
        }
        *budget = budget.checked_sub(1)?;
        let moving = value.inputs.iter().filter(|&&input| {
            self.values.all[input].source != Source::Condition
                && self.motion(input) != Motion::Invariant
        });
        let motion = moving.map(|&input| self.step(carried, input, budget)).reduce(either)??;
        match motion {
            Motion::Skipping if is_mask => None,
            _ if is_mask => Some(motion),
            _ => either(Some(motion), Some(Motion::Creeping)),
        }
    }

    fn derive_motion(&self, number: usize) -> Motion {
        let value = &self.values.all[number];
        let input =
            |at: usize| value.inputs.get(at).map_or(Motion::Invariant, |&it| self.motion(it));
        let data =
            value.inputs.iter().filter(|&&it| self.values.all[it].source != Source::Condition);
        let worst = data.map(|&it| self.motion(it)).max().unwrap_or(Motion::Invariant);
        let moving =
            value.inputs.iter().filter(|&&it| self.motion(it) != Motion::Invariant).count();
        match value.source {
            Source::Unknown => Motion::Irregular,
            // Which path was taken may differ, even if each brings an invariant.
            Source::Join if self.sums[number] == Sum::of(number) => worst.max(Motion::Creeping),
            _ if moving == 0 => Motion::Invariant,
            Source::Computed(Formula::Choice) => worst.max(Motion::Creeping),
            Source::Computed(Formula::Masked(_)) if moving == 1 => worst.cut(0),
            Source::Computed(Formula::Shifted { bits, .. }) if moving == 1 => worst.cut(bits),
            Source::Computed(Formula::Quotient) => match worst {
                Motion::Creeping | Motion::Steady(Some(-64..=64)) => Motion::Creeping,
                _ => Motion::Irregular,
            },
            Source::Computed(Formula::Product) => {
                let product = match (input(0).min(input(1)), input(0).max(input(1))) {
                    (Motion::Invariant, Motion::Steady(_)) => Motion::Steady(None),
                    (Motion::Invariant, slow @ (Motion::Invariant | Motion::Creeping)) => slow,
                    _ => Motion::Irregular,
                };
                product.plus(input(2))
            }
            _ => Motion::Irregular,
        }
    }

    fn derive_range(&self, number: usize) -> u64 {
        let value = &self.values.all[number];
        let widest = value.inputs.iter().map(|&it| self.ranges[it]).max().unwrap_or(0);
        match value.source {
            _ if self.motions[number] == Motion::Invariant => 0,
            _ if self.sums[number] != Sum::of(number) => {
                let terms = self.sums[number].terms.iter();
                let ranges = terms
                    .map(|&(it, factor)| self.ranges[it].saturating_mul(factor.unsigned_abs()));
                ranges.fold(0, u64::saturating_add)
            }
            Source::Load { size: 1 } => 0xff,
            Source::Load { size: 2 } => 0xffff,
            Source::Condition | Source::Computed(Formula::Truth) => 1,
            Source::Computed(Formula::Masked(most)) => most.unwrap_or(u64::MAX).min(widest),
            Source::Computed(Formula::Shifted { bits, most }) if widest < u64::MAX => {
                most.min((widest >> bits.min(63)) + 1)
            }
            Source::Computed(Formula::Shifted { most, .. }) => most,
            Source::Computed(Formula::Mixed) => {
                widest.checked_next_power_of_two().unwrap_or(u64::MAX)
            }
            _ => u64::MAX,
        }
    }

    fn derive_from_data(&self, number: usize) -> bool {
        let value = &self.values.all[number];
        self.motion(number) != Motion::Invariant
            && (matches!(value.source, Source::Load { .. })
                || value.source == Source::Unknown && value.at.is_some()
                || value.inputs.iter().any(|&input| self.from_data[input]))
    }
}

/// The motion of a counter that takes one step or the other.
fn either(one: Option<Motion>, other: Option<Motion>) -> Option<Motion> {
    let (one, other) = (one?, other?);
    Some(match one.max(other) {
        _ if one == other => one,
        Motion::Steady(_) => Motion::Creeping,
        worst => worst,
    })
}
