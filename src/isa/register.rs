//! Registers, under one name however an instruction spells them or whatever part of them it uses.

use std::num::NonZeroU8;
use std::ops::{BitOr, BitOrAssign};

/// A whole register: `al`, `eax` and `rax` are the same one, and so are `w1` and `x1`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Register(NonZeroU8);

const GENERAL: u8 = 1;
const VECTOR: u8 = GENERAL + 32;
const PREDICATE: u8 = VECTOR + 32;
const X87: u8 = PREDICATE + 16;
const SPECIAL: u8 = X87 + 8;

impl Register {
    pub(crate) const SP: Self = Self::new(SPECIAL);
    /// As the base of an address, it stands for the address of the instruction itself.
    pub(crate) const PC: Self = Self::new(SPECIAL + 1);
    /// Always reads as zero, so no value flows through it.
    pub(crate) const ZERO: Self = Self::new(SPECIAL + 2);
    /// The condition flags, except for x86's carry.
    pub(crate) const FLAGS: Self = Self::new(SPECIAL + 3);
    /// x86's carry flag, which survives `inc` and `dec`.
    pub(crate) const CARRY: Self = Self::new(SPECIAL + 4);

    const fn new(id: u8) -> Self {
        Self(NonZeroU8::new(id).expect("ids start at 1"))
    }

    /// By its number in the encoding: x86's `rcx`, ARM's `x1` and RISC-V's `ra` are all 1.
    pub(crate) const fn general(number: u8) -> Self {
        Self::new(GENERAL + number % 32)
    }

    /// A floating-point or vector register. 32-bit ARM's go by the `d` register that they start in.
    pub(super) const fn vector(number: u8) -> Self {
        Self::new(VECTOR + number % 32)
    }

    /// A mask register of AVX-512, or a predicate of SVE.
    pub(super) const fn predicate(number: u8) -> Self {
        Self::new(PREDICATE + number % 16)
    }

    /// A place on x87's stack, or the MMX register that shares it.
    pub(super) const fn x87(number: u8) -> Self {
        Self::new(X87 + number % 8)
    }

    pub(crate) fn is_vector(self) -> bool {
        (VECTOR..PREDICATE).contains(&self.0.get())
    }

    pub(super) fn is_predicate(self) -> bool {
        (PREDICATE..X87).contains(&self.0.get())
    }

    /// The vector register `distance` after this one. The last is followed by the first.
    pub(super) fn vector_after(self, distance: u8) -> Self {
        Self::vector(self.0.get().wrapping_sub(VECTOR).wrapping_add(distance))
    }
}

impl std::fmt::Debug for Register {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0.get() {
            id @ ..VECTOR => write!(formatter, "r{}", id - GENERAL),
            id @ ..PREDICATE => write!(formatter, "v{}", id - VECTOR),
            id @ ..X87 => write!(formatter, "p{}", id - PREDICATE),
            id @ ..SPECIAL => write!(formatter, "st{}", id - X87),
            id => formatter
                .write_str(["sp", "pc", "zero", "flags", "carry"][usize::from(id - SPECIAL)]),
        }
    }
}

/// A set of registers.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Registers(u128);

impl Registers {
    pub(crate) fn contains(self, register: Register) -> bool {
        self.0 >> register.0.get() & 1 != 0
    }

    pub(crate) fn insert(&mut self, register: Register) {
        self.0 |= 1 << register.0.get();
    }

    pub(crate) fn remove(&mut self, register: Register) {
        self.0 &= !(1 << register.0.get());
    }

    pub(crate) fn iter(mut self) -> impl Iterator<Item = Register> {
        std::iter::from_fn(move || {
            let register = (self.0 != 0).then(|| Register::new(self.0.trailing_zeros() as u8))?;
            self.remove(register);
            Some(register)
        })
    }

    /// In 64 bits, which hold any list that an ARM instruction names. The stack pointer and the pc
    /// take the places of the two general registers that no list has.
    pub(super) fn packed(self) -> u64 {
        let ordinary = (self.0 >> GENERAL) as u64 & !(3 << 30);
        ordinary | (((self.0 >> SPECIAL) as u64 & 3) << 30)
    }

    pub(super) fn unpacked(bits: u64) -> Self {
        Self((u128::from(bits & !(3 << 30)) << GENERAL) | (u128::from(bits >> 30 & 3) << SPECIAL))
    }
}

impl BitOr for Registers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Registers {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl FromIterator<Register> for Registers {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Self {
        let mut set = Self::default();
        registers.into_iter().for_each(|register| set.insert(register));
        set
    }
}

impl std::fmt::Debug for Registers {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}
