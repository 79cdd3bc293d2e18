//! Union-find: sets of the numbers below a bound, each known by one of its members.

pub(crate) struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    /// Each number in a set of its own.
    pub(crate) fn new(count: usize) -> Self {
        Self { parents: (0..count).collect() }
    }

    /// The member that stands for the set of `member`.
    pub(crate) fn root(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }

    /// Moves the set of `member` into that of `into`, whose root stays the same.
    pub(crate) fn merge(&mut self, member: usize, into: usize) {
        let (member, into) = (self.root(member), self.root(into));
        self.parents[member] = into;
    }
}
