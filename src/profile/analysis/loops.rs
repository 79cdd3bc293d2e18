//! What there is to say of a method's loops.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::costs::Costs;
use crate::graph::{Frame, SourceLine};
use crate::profile::method::Method;

pub(crate) struct Loop<'p> {
    pub(crate) method: Method<'p>,
    /// Its index in the graph.
    pub(crate) index: usize,
    /// Without its inner loops. Loops are ranked by this, because by their whole cost the one that
    /// merely repeats a benchmark would come first.
    pub(crate) own_costs: Costs,
    /// The most costly of its own instructions.
    pub(crate) hottest: Option<usize>,
    /// The own line that has most of its own cost, where possible one in the function that it was
    /// written in that no inner loop has. A loop without cost has the line of its header.
    pub(crate) source: Option<SourceLine>,
    /// The innermost inlined function that all of its sampled code came from. One of a library,
    /// such as an iterator's `fold`, does not count.
    pub(crate) callee: Option<Arc<str>>,
}

impl<'p> Loop<'p> {
    /// That of its header block.
    pub(crate) fn name(&self) -> &'p str {
        self.method.graph.loop_name(self.index)
    }

    /// If R8 merged several methods into its own, the name of the one that it was written in.
    pub(crate) fn merged_from(&self) -> Option<&'p str> {
        let function = self.method.function;
        Some(&function.names()[function.merged_part(self.method.frames(), self.hottest?)?])
    }

    /// With its inner loops.
    pub(crate) fn costs(&self) -> &'p Costs {
        &self.method.loop_costs()[self.index]
    }

    pub(crate) fn is_vectorised(&self) -> bool {
        self.method.is_vectorised(self.index)
    }

    /// Its average number of iterations, from branch records.
    pub(crate) fn trips(&self) -> Option<f64> {
        self.method.branches()?.trips[self.index]
    }
}

impl<'p> Method<'p> {
    /// The innermost loop around the instruction at `index`.
    pub(crate) fn loop_of(self, index: usize) -> Option<usize> {
        self.graph.blocks[self.graph.instructions[index].block].innermost_loop
    }

    /// In the order of the graph's.
    pub(crate) fn loops(self) -> Vec<Loop<'p>> {
        if self.graph.loops.is_empty() {
            return Vec::new();
        }
        let own_line = |at: usize| self.frames().own(at)?.source_line();
        let describe = |(index, callee): (usize, _)| Loop {
            method: self,
            index,
            own_costs: Costs::default(),
            hottest: None,
            source: (self.graph.blocks[self.graph.loops[index].header].instructions.iter())
                .find_map(|&at| own_line(at)),
            callee,
        };
        let mut loops: Vec<Loop> =
            self.loop_callees().into_iter().enumerate().map(describe).collect();
        for sum in self.sums_by(|at| self.loop_of(at)) {
            (loops[sum.key].own_costs, loops[sum.key].hottest) = (sum.costs, Some(sum.hottest));
        }
        let mut lines = self.sums_by(|at| self.loop_of(at).zip(own_line(at)));
        let is_helper = self.helper_test();
        // The code that enters an inner loop has that loop's line, but belongs to the outer one.
        let mut of_inner_loops = FxHashSet::default();
        for (inner, line) in lines.iter().map(|line| &line.key) {
            let around = self.graph.loops_around(self.graph.loops[*inner].header).skip(1);
            of_inner_loops.extend(around.map(|outer| (outer, line.clone())));
        }
        lines.sort_by_cached_key(|line| {
            (is_helper(line.key.0, line.hottest), of_inner_loops.contains(&line.key))
        });
        // The best line of each loop comes last, and so stays.
        for line in lines.into_iter().rev() {
            loops[line.key.0].source = Some(line.key.1);
        }
        loops
    }

    /// Whether an instruction's own line is in a function that its loop merely calls, such as an
    /// inlined getter. Such a function holds neither a back edge of the loop nor an exit
    /// from it. A closure stands in the text of its loop, so it is no helper.
    fn helper_test(self) -> impl Fn(usize, usize) -> bool {
        let frames = self.frames();
        let mut loops_own: FxHashSet<(usize, &str)> = FxHashSet::default();
        for (index, block) in self.graph.blocks.iter().enumerate() {
            let Some((around, &last)) = block.innermost_loop.zip(block.instructions.last()) else {
                continue;
            };
            let header = self.graph.loops[around].header;
            let mut successors = block.successors.iter();
            if successors.any(|&to| to == header || !self.graph.in_loop(to, around))
                && !self.graph.is_slow_path(index)
            {
                loops_own.extend(frames.inlined(last).map(|frame| (around, &*frame.function)));
            }
        }
        move |around, at| {
            frames.own(at).is_some_and(|Frame { function, parent, .. }| {
                let is_closure =
                    ["{closure", "{lambda", "lambda$"].iter().any(|it| function.contains(it));
                parent.is_some() && !is_closure && !loops_own.contains(&(around, &**function))
            })
        }
    }

    /// The loops that have samples outside their inner loops, most costly first.
    pub(crate) fn hot_loops(self) -> Vec<Loop<'p>> {
        let sampled = self.loops().into_iter().filter(|found| !found.own_costs.is_empty());
        self.profile.ranked(sampled, |found| &found.own_costs)
    }

    fn loop_callees(self) -> Vec<Option<Arc<str>>> {
        // For each loop, the inlined calls around all of its samples so far, outermost first.
        let mut common: Vec<Option<Vec<&Frame>>> = vec![None; self.graph.loops.len()];
        for (at, _) in self.sampled() {
            let mut calls: Vec<&Frame> = self.frames().inlined(at).collect();
            calls.reverse();
            for around in self.graph.loops_around(self.graph.instructions[at].block) {
                let common = common[around].get_or_insert_with(|| calls.clone());
                let agreeing =
                    common.iter().zip(&calls).take_while(|(a, b)| a.function == b.function);
                common.truncate(agreeing.count());
            }
        }
        let innermost = |calls: Option<Vec<&Frame>>| {
            Some(Arc::clone(&calls?.into_iter().rfind(|frame| !frame.in_library)?.function))
        };
        common.into_iter().map(innermost).collect()
    }
}
