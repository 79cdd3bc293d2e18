//! What an x86 instruction reads and writes, as iced knows it.

use std::cell::RefCell;

use iced_x86::{InstructionInfoFactory, OpAccess, RflagsBits, UsedMemory};

use super::decode::{decode, register, segment};
use crate::isa::effects::Effects;
use crate::isa::operand::Memory;
use crate::isa::register::Register;
use crate::isa::set::Isa;

thread_local! {
    /// It keeps its buffers from one instruction to the next.
    static FACTORY: RefCell<InstructionInfoFactory> = RefCell::new(InstructionInfoFactory::new());
}

pub(in crate::isa) fn effects(isa: Isa, bytes: &[u8]) -> Option<Effects> {
    let instruction = decode(isa, bytes)?;
    let mut effects = Effects::default();
    FACTORY.with_borrow_mut(|factory| {
        let info = factory.info(&instruction);
        for used in info.used_registers() {
            let Some(whole) = register(used.register()) else { continue };
            // A write that may not happen, or that fills only 8 or 16 bits, keeps the old value.
            let merges = used.access() == OpAccess::CondWrite || used.register().size() < 4;
            if reads(used.access()) || merges {
                effects.reads.insert(whole);
            }
            if writes(used.access()) {
                effects.writes.insert(whole);
            }
        }
        for used in info.used_memory() {
            let memory = memory(used, instruction.is_ip_rel_memory_operand());
            if reads(used.access()) {
                effects.load.get_or_insert(memory);
            }
            if writes(used.access()) {
                effects.store.get_or_insert(memory);
            }
        }
    });
    const OTHERS: u32 = RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::PF;
    for (register, bits) in [(Register::CARRY, RflagsBits::CF), (Register::FLAGS, OTHERS)] {
        if instruction.rflags_read() & bits != 0 {
            effects.reads.insert(register);
        }
        if instruction.rflags_modified() & bits != 0 {
            effects.writes.insert(register);
        }
    }
    Some(effects)
}

fn reads(access: OpAccess) -> bool {
    use OpAccess::{CondRead, Read, ReadCondWrite, ReadWrite};
    matches!(access, Read | CondRead | ReadWrite | ReadCondWrite)
}

fn writes(access: OpAccess) -> bool {
    use OpAccess::{CondWrite, ReadCondWrite, ReadWrite, Write};
    matches!(access, Write | CondWrite | ReadWrite | ReadCondWrite)
}

fn memory(used: &UsedMemory, is_relative: bool) -> Memory {
    let index = register(used.index());
    Memory {
        // iced resolves `rip`, and the instruction was decoded at address 0.
        base: register(used.base()).or(is_relative.then_some(Register::PC)),
        index,
        scale: index.map_or(0, |_| used.scale() as u8),
        displacement: used.displacement() as i32,
        size: u8::try_from(used.memory_size().size()).unwrap_or(0),
        segment: segment(used.segment()),
        writeback: None,
    }
}
