"""Runs an arm64 program in Unicorn, and prints a line for each instruction: the functions that have
been called and have not returned, the registers in the kernel's order, and the stack."""
import struct, subprocess, sys
from unicorn import *
from unicorn.arm64_const import *

BASE, TOP, SIGNATURE = 0x7000_0000, 0x7F_FFFF_0000, 0x002A_5500_0000_0000
REGISTERS = [UC_ARM64_REG_X0 + n for n in range(29)]
REGISTERS += [UC_ARM64_REG_X29, UC_ARM64_REG_X30, UC_ARM64_REG_SP, UC_ARM64_REG_PC]
LR, SP, PC = REGISTERS[30:]
SIGN, AUTHENTICATE, RETURN, SVC, BRK = 0xD503233F, 0xD50323BF, 0xD65F03C0, 0xD4000001, 0xD4200000
SIGNAL_FRAME, SAVED_X0 = 1024, 312

rows = [line.split() for line in subprocess.check_output(["nm", sys.argv[1]], text=True).splitlines()]
symbols = {name: BASE + int(address, 16) for address, kind, name in rows if kind in "tT" and name[0] != "$"}
function = lambda pc: max((at, name) for name, at in symbols.items() if at <= pc)[1]
cpu = Uc(UC_ARCH_ARM64, UC_MODE_ARM)
cpu.mem_map(BASE, 1 << 20)
cpu.mem_write(BASE, open(sys.argv[1], "rb").read())
cpu.mem_map(TOP - 65536, 65536)
cpu.reg_write(SP, TOP - 16)
cpu.reg_write(PC, symbols["_start"])
callers, was_signalled = [], False
while True:
    values = [cpu.reg_read(register) for register in REGISTERS]
    lr, sp, pc = values[30:]
    word = struct.unpack("<I", cpu.mem_read(pc, 4))[0]
    if pc == symbols["interrupted"] and not was_signalled:
        was_signalled = True
        cpu.mem_write(sp - SIGNAL_FRAME + SAVED_X0, struct.pack("<33Q", *values))
        for register, value in (SP, sp - SIGNAL_FRAME), (LR, symbols["restorer"] + 4), (PC, symbols["handler"]):
            cpu.reg_write(register, value)
        callers += ["interrupted", "restorer"]
        continue
    if word == SVC:
        for register, value in zip(REGISTERS, struct.unpack("<33Q", cpu.mem_read(sp + SAVED_X0, 33 * 8))):
            cpu.reg_write(register, value)
        callers.pop()
        continue
    if word == BRK:
        break
    if callers:
        stack = struct.unpack(f"<{(TOP - sp) // 8}Q", cpu.mem_read(sp, TOP - sp))
        print(";".join(callers + [function(pc)]), *(" ".join(f"{n:x}" for n in ns) for ns in (values, stack)), sep="\t")
    cpu.emu_start(pc, 0, count=1)
    if word in (SIGN, AUTHENTICATE):
        cpu.reg_write(LR, lr ^ SIGNATURE)
    elif word >> 26 == 0b100101:
        callers.append(function(pc))
    elif word == RETURN:
        callers.pop()
