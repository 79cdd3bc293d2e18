//! Instruction sets.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Isa {
    X86,
    X86_64,
    /// ARM and Thumb-2 alike.
    Arm,
    Arm64,
    Riscv64,
}

/// Instruction sets that one kernel runs side by side. A recording names only this much.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    X86,
    Arm,
    Riscv,
}

impl Isa {
    const ALL: [Self; 5] = [Self::X86, Self::X86_64, Self::Arm, Self::Arm64, Self::Riscv64];

    /// ART's spelling.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::X86 => "x86",
            Self::X86_64 => "x86_64",
            Self::Arm => "arm",
            Self::Arm64 => "arm64",
            Self::Riscv64 => "riscv64",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|isa| isa.name() == name)
    }

    /// Between memory order and ART's, either way. It lists x86 in memory order, Thumb as
    /// halfwords, and the rest as one number.
    pub(crate) fn swap_listed_bytes(self, bytes: &mut [u8]) {
        match self {
            Self::X86 | Self::X86_64 => {}
            Self::Arm => bytes.chunks_mut(2).for_each(<[u8]>::reverse),
            Self::Arm64 | Self::Riscv64 => bytes.reverse(),
        }
    }

    pub(crate) fn family(self) -> Family {
        match self {
            Self::X86 | Self::X86_64 => Family::X86,
            Self::Arm | Self::Arm64 => Family::Arm,
            Self::Riscv64 => Family::Riscv,
        }
    }
}

impl Family {
    /// From the machine that `uname` reports.
    pub(crate) fn of_machine(machine: &str) -> Option<Self> {
        match machine {
            "i386" | "i486" | "i586" | "i686" | "x86" | "x86_64" => Some(Self::X86),
            _ if machine.starts_with("arm") || machine == "aarch64" => Some(Self::Arm),
            _ if machine.starts_with("riscv") => Some(Self::Riscv),
            _ => None,
        }
    }
}
